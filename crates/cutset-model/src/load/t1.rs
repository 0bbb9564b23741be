//! T1, the JSON format of Kernel Tuner, KTT and BAT.
//!
//! A T1 file is translated to a model's document whose nodes still point into the JSON, and then loaded as any
//! model is. Real files stray from the schema, so keys match in any letter case and unknown ones are ignored.

use std::sync::Arc;

use super::{Override, from_document};
use crate::attachments::Attachments;
use crate::data::Element;
use crate::diagnostic::{Diagnostic, Diagnostics, Location, SourceFile, did_you_mean, unknown};
use crate::document::{Content, Entry, Node};
use crate::expr::Value;
use crate::model::Model;

/// The model as TOML, and why it cannot be run if it cannot. Paths stay relative to the T1 file's folder.
pub fn t1_to_toml(file: &Arc<SourceFile>) -> Result<(String, Option<Diagnostics>), Diagnostics> {
    load(file, &[], &Attachments::default()).map(|(model, document)| (document.to_toml(), model.unrunnable))
}

/// Uses as much of the kernel section as is sound, since pruning and replay need none of it.
pub(super) fn load(
    file: &Arc<SourceFile>,
    overrides: &[Override],
    attachments: &Attachments,
) -> Result<(Model, Node), Diagnostics> {
    let root = Node::parse_json(file)?;
    let t1 = T1 { file, root: &root, kernel: member(&root, "KernelSpecification") };
    let space = t1.space()?;
    let attempt = |extra: Result<Pairs, Diagnostics>, attachments: &Attachments| {
        let document = t1.document([extra?, space.clone()].concat());
        from_document(file, &document, overrides, attachments).map(|model| (Model { is_t1: true, ..model }, document))
    };
    attempt(t1.runnable(), attachments).or_else(|reason| {
        let space_only = vec![("space_only", literal(&root, Value::Bool(true)))];
        let with_sizes = attempt(t1.sizes().map(|sizes| [space_only.clone(), sizes].concat()), &Attachments::default());
        let (model, document) = with_sizes.or_else(|_| attempt(Ok(space_only), &Attachments::default()))?;
        Ok((Model { unrunnable: Some(reason), ..model }, document))
    })
}

const CONDITION_KEYS: [&str; 2] = ["Conditions", "Constraints"];

type Pairs<'a> = Vec<(&'a str, Node)>;

struct T1<'a> {
    file: &'a Arc<SourceFile>,
    root: &'a Node,
    kernel: Option<&'a Node>,
}

impl<'a> T1<'a> {
    fn document(&self, kernel: Pairs) -> Node {
        let general = member(self.root, "General").and_then(|general| member(general, "BenchmarkName"));
        let name = self.key("KernelName").or(general).and_then(Node::as_str).unwrap_or("kernel");
        let sizes = self.key("ProblemSize").map_or(&[][..], Node::one_or_many);
        let is_usable =
            !sizes.is_empty() && sizes.iter().all(|size| size.as_scalar().and_then(Value::as_whole).is_some());
        let constants =
            is_usable.then(|| ("constants", table(self.root, vec![("ProblemSize", array(&sizes[0], sizes.to_vec()))])));
        let kernels = ("kernels", table(self.root, vec![(name, table(self.root, kernel))]));
        table(self.root, constants.into_iter().chain([kernels]).collect())
    }

    fn space(&self) -> Result<Pairs<'a>, Diagnostics> {
        let space = self.require(self.root, "ConfigurationSpace")?;
        // Dropping misspelt conditions would give a wrong count without a word.
        for entry in
            space.entries().iter().filter(|entry| CONDITION_KEYS.iter().all(|key| !entry.key.eq_ignore_ascii_case(key)))
        {
            if let Some(help) = did_you_mean(&entry.key, CONDITION_KEYS) {
                return Err(
                    self.locate(&entry.value, Diagnostic::error(format!("unknown key `{}`", entry.key)).help(help))
                );
            }
        }
        let (mut parameters, mut defaults) = (Pairs::new(), Pairs::new());
        for parameter in self.require(space, "TuningParameters")?.one_or_many() {
            let node = self.require(parameter, "Name")?;
            let name = node.as_str().ok_or_else(|| self.error(node, "expected a string"))?;
            if parameters.iter().any(|(earlier, _)| *earlier == name) {
                return Err(self.error(node, &format!("there are two parameters `{name}`")));
            }
            let is_text = member(parameter, "Type").is_none() || is(member(parameter, "Type"), "string");
            let typed = |node: &Node| {
                node.as_str().filter(|_| !is_text).map_or(node.clone(), |text| literal(node, Value::from_bare(text)))
            };
            let values = self.require(parameter, "Values")?;
            parameters.push((
                name,
                if values.as_scalar().is_some() {
                    values.clone()
                } else {
                    array(values, values.one_or_many().iter().map(typed).collect())
                },
            ));
            defaults.extend(
                member(parameter, "Default")
                    .filter(|default| default.as_scalar().is_some())
                    .map(|default| (name, typed(default))),
            );
        }
        let conditions = CONDITION_KEYS.iter().filter_map(|key| member(space, key)).flat_map(Node::one_or_many);
        let expression = |node| if Node::as_str(node).is_some() { Ok(node) } else { self.require(node, "Expression") };
        let constraints = conditions.map(|node| expression(node).cloned()).collect::<Result<_, _>>()?;
        let baseline =
            (!defaults.is_empty() && defaults.len() == parameters.len()).then(|| ("baseline", table(space, defaults)));
        Ok([("constraints", array(space, constraints))]
            .into_iter()
            .chain(baseline)
            .chain([("parameters", table(space, parameters))])
            .collect())
    }

    fn runnable(&self) -> Result<Pairs<'a>, Diagnostics> {
        let kernel = self.require(self.root, "KernelSpecification")?;
        let language = self.require(kernel, "Language")?;
        if !is(Some(language), "OpenCL") {
            return Err(self.error(language, "cutset runs only OpenCL kernels"));
        }
        let arguments = self.require(kernel, "Arguments")?;
        let each = arguments.one_or_many().iter().enumerate().map(|(at, argument)| self.argument(at, argument));
        let source = ("source", self.require(kernel, "KernelFile")?.clone());
        let options =
            self.key("CompilerOptions").map(|options| ("options", array(options, options.one_or_many().to_vec())));
        let args = ("args", array(arguments, each.collect::<Result<_, _>>()?));
        Ok([source].into_iter().chain(options).chain(self.sizes()?).chain([args]).collect())
    }

    fn sizes(&self) -> Result<Pairs<'a>, Diagnostics> {
        let kernel = self.require(self.root, "KernelSpecification")?;
        let local_size = self.require(kernel, "LocalSize")?;
        self.require(local_size, "X")?;
        let counts_groups =
            self.word(kernel, "GlobalSizeType", &["OpenCL", "CUDA", "Vulkan"])?.is_some_and(|api| api != "OpenCL");
        let (mut global, mut local) = (Vec::new(), Vec::new());
        for (at, axis) in ["X", "Y", "Z"].into_iter().enumerate() {
            let group = member(local_size, axis).map_or("1".into(), text);
            let problem = self.key("ProblemSize").and_then(|sizes| sizes.one_or_many().get(at)).map(text);
            let stated = self.key("GlobalSize").and_then(|sizes| member(sizes, axis)).map(text);

            let items = match (problem, self.key(&format!("GridDiv{axis}")), stated) {
                // Kernel Tuner's way, which it prefers to `GlobalSize`.
                (Some(problem), Some(divisors), _) => {
                    let divisors: Vec<_> =
                        divisors.one_or_many().iter().map(|divisor| format!(" / ({})", text(divisor))).collect();
                    format!("ceil(({problem}){}) * ({group})", divisors.concat())
                }
                (.., Some(groups)) if counts_groups => format!("({groups}) * ({group})"),
                (.., Some(items)) => items,
                (Some(problem), ..) => format!("ceil(({problem}) / ({group})) * ({group})"),
                _ => group.clone(),
            };
            global.push(items);
            local.push(group);
        }
        let dimensions =
            (1..3).rfind(|at| local[*at] != "1" || !["1", "(1) * (1)"].contains(&&global[*at][..])).unwrap_or(0) + 1;
        let list =
            |at: &Node, sizes: &[String]| array(at, sizes[..dimensions].iter().map(|size| string(at, size)).collect());
        Ok(vec![
            ("global", list(self.key("GlobalSize").unwrap_or(local_size), &global)),
            ("local", list(local_size, &local)),
        ])
    }

    fn argument(&self, position: usize, node: &Node) -> Result<Node, Diagnostics> {
        let name = member(node, "Name").cloned().unwrap_or_else(|| string(node, &format!("arg{position}")));
        let written = self.require(node, "Type")?;
        let element = element(&text(written))
            .ok_or_else(|| self.error(written, "this is not an OpenCL scalar or vector type"))?;
        let mut pairs = vec![("name", name.clone()), ("type", string(written, &element.to_string()))];
        let memory = self.word(node, "MemoryType", &["Scalar", "Vector", "Local", "Symbol"])?;
        if memory == Some("Scalar") {
            pairs.push(("value", member(node, "Value").map_or_else(|| self.require(node, "FillValue"), Ok)?.clone()));
            return Ok(table(node, pairs));
        }
        let size = member(node, "Length").map_or_else(|| self.require(node, "Size"), Ok)?;
        let size = size.as_str().map_or(size.clone(), |expression| string(size, &self.with_extremes(expression)));
        if memory == Some("Local") {
            return Ok(table(node, [pairs, vec![("local", size)]].concat()));
        }
        let is_marked_output = member(node, "Output").and_then(Node::as_scalar).is_some_and(Value::is_true);
        let access = match self.word(node, "AccessType", &["ReadOnly", "WriteOnly", "ReadWrite"])? {
            Some("ReadOnly") if !is_marked_output => "read",
            Some("WriteOnly") => "write",
            _ => "read_write",
        };
        pairs.extend([("shape", array(node, vec![size])), ("access", string(node, access))]);
        match (access, self.contents(node)?) {
            ("write", Some(("generate", fill))) if fill.as_str().is_none() => pairs.push(("fill", fill)),
            ("write", _) => {}
            (_, contents) => pairs.extend(contents),
        }
        let references = self.key("ReferenceArguments").map_or(&[][..], Node::one_or_many);
        if let Some(reference) =
            references.iter().find(|reference| member(reference, "TargetName").map(text) == Some(text(&name)))
        {
            let expected = self.contents(reference)?;
            pairs.extend(
                expected.map(|(key, value)| (if key == "file" { "expected" } else { "expected_value" }, value)),
            );
            let kind =
                if is(member(reference, "ValidationMethod"), "SideBySideRelativeComparison") { "rel" } else { "abs" };
            pairs.extend(
                member(reference, "ValidationThreshold")
                    .map(|limit| ("tolerance", table(limit, vec![(kind, limit.clone())]))),
            );
        }
        Ok(table(node, pairs))
    }

    /// `None` is random data.
    fn contents(&self, node: &Node) -> Result<Option<(&'static str, Node)>, Diagnostics> {
        let kinds = ["Constant", "Generator", "BinaryRaw", "Random", "Uninitialized", "Script", "BinaryHDF"];
        Ok(match self.word(node, "FillType", &kinds)? {
            Some("Constant") => Some(("generate", self.require(node, "FillValue")?.clone())),
            Some("Generator") => Some(("generate", self.require(node, "DataSource")?.clone())),
            Some("BinaryRaw") => Some(("file", self.require(node, "DataSource")?.clone())),
            Some("Script" | "BinaryHDF") => {
                return Err(self.error(node, "cutset runs no scripts and reads no HDF; save the data as BinaryRaw"));
            }
            _ => None,
        })
    }

    /// Which of `choices` the key has, in any letter case.
    fn word(&self, node: &Node, key: &str, choices: &[&'static str]) -> Result<Option<&'static str>, Diagnostics> {
        let chosen = |given: &Node| {
            let found = choices.iter().copied().find(|choice| is(Some(given), choice));
            found.ok_or_else(|| self.locate(given, unknown(key, &text(given), choices.iter().copied())))
        };
        member(node, key).map(chosen).transpose()
    }

    /// In a buffer's size, Kernel Tuner reads `max(NAME)` as the largest of that parameter's values.
    fn with_extremes(&self, size: &str) -> String {
        let space = member(self.root, "ConfigurationSpace").and_then(|space| member(space, "TuningParameters"));
        let parameters = space.map_or(&[][..], Node::one_or_many).iter();
        parameters.filter_map(|parameter| member(parameter, "Name").zip(member(parameter, "Values"))).fold(
            size.to_owned(),
            |size, (name, values)| {
                let replace = |size: String, by| {
                    size.replace(&format!("{by}({})", text(name)), &format!("{by}({})", text(values)))
                };
                ["max", "min"].into_iter().fold(size, replace)
            },
        )
    }

    fn key(&self, key: &str) -> Option<&'a Node> {
        member(self.kernel?, key)
    }

    fn require<'n>(&self, node: &'n Node, key: &str) -> Result<&'n Node, Diagnostics> {
        member(node, key).ok_or_else(|| self.error(node, &format!("a T1 file needs `{key}` here")))
    }

    fn error(&self, node: &Node, message: &str) -> Diagnostics {
        self.locate(node, Diagnostic::error(message))
    }

    fn locate(&self, node: &Node, diagnostic: Diagnostic) -> Diagnostics {
        diagnostic.at(Location { file: self.file.clone(), span: node.span.clone() }).into()
    }
}

/// A `null` counts as absent.
fn member<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    let entry = node.entries().iter().find(|entry| entry.key.eq_ignore_ascii_case(key))?;
    (!matches!(entry.value.content, Content::Unsupported(_))).then_some(&entry.value)
}

fn is(node: Option<&Node>, word: &str) -> bool {
    node.and_then(Node::as_str).is_some_and(|text| text.eq_ignore_ascii_case(word))
}

/// The node as an expression.
fn text(node: &Node) -> String {
    match &node.content {
        Content::Array(items) => format!("[{}]", items.iter().map(text).collect::<Vec<_>>().join(", ")),
        _ => node.as_scalar().map_or(String::new(), |value| value.to_string()),
    }
}

fn element(name: &str) -> Option<Element> {
    let name = name.to_lowercase();
    // T1's `int8` is a byte, where OpenCL's is a vector.
    let sized = [("uint", "u"), ("int", "i"), ("float", "f")].iter().find_map(|(word, letter)| {
        let bits = name.strip_prefix(word).filter(|bits| *word != "float" || ["32", "64"].contains(bits))?;
        Element::from_name(&format!("{letter}{bits}"))
    });
    sized.or_else(|| Element::from_c_name(if name == "bool" { "uchar" } else { &name }))
}

fn literal(at: &Node, value: Value) -> Node {
    Node { span: at.span.clone(), content: Content::Scalar(value) }
}

fn string(at: &Node, text: &str) -> Node {
    literal(at, Value::string(text))
}

fn array(at: &Node, items: Vec<Node>) -> Node {
    Node { span: at.span.clone(), content: Content::Array(items) }
}

fn table(at: &Node, pairs: Pairs) -> Node {
    let entry = |(key, value): (&str, Node)| Entry { key: key.to_owned(), key_span: value.span.clone(), value };
    Node { span: at.span.clone(), content: Content::Table(pairs.into_iter().map(entry).collect()) }
}
