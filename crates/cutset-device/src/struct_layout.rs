//! Holds a model's struct against the one that a compiler has made of the source.
//!
//! The compiler is given statements that write down the place, the size and the kind of every field. They are the
//! same in OpenCL C, CUDA, C and C++.

use cutset_model::data::{Element, Struct, Type};
use cutset_plan::launch::{CallArgument, Program};

use crate::error::DeviceError;

/// The statements read this pointer to the struct, which is never followed.
pub(crate) const SUBJECT: &str = "cutset_struct";
/// The statements write to this array of `unsigned long`.
pub(crate) const ANSWERS: &str = "cutset_answers";

/// The structs among the arguments of a program's calls that its source has a name for.
pub(crate) struct NamedStructs<'a> {
    source: &'a str,
    structs: Vec<&'a Struct>,
}

impl<'a> NamedStructs<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut structs = Vec::new();
        for argument in program.calls.iter().flat_map(|call| &call.arguments) {
            let (CallArgument::Pointer(element) | CallArgument::Value(element)) = argument;
            let named = element.as_struct().filter(|own| words(&program.source).any(|word| word == own.name));
            structs.extend(named.filter(|own| !structs.contains(own)));
        }
        Self { source: &program.source, structs }
    }

    /// Each probe, with the name of the function that answers it.
    pub fn probes(&self) -> impl Iterator<Item = (String, LayoutProbe<'a>)> {
        (0..).zip(&self.structs).map(|(number, own)| (format!("cutset_layout_{number}"), LayoutProbe::new(own, false)))
    }

    /// The name and the body of each of those functions, whose parameter is `unsigned long *` [`ANSWERS`].
    pub fn functions(&self) -> impl Iterator<Item = (String, String)> {
        self.probes().map(|(function, probe)| {
            let name = self.spelling(probe.own);
            let subject = format!("    {name} *{SUBJECT} = ({name} *)(void *){ANSWERS};\n");
            (function, subject + &probe.statements("const char *"))
        })
    }

    /// A struct may have a tag and no `typedef`.
    pub fn spelling(&self, own: &Struct) -> String {
        let has_a_tag = words(self.source).zip(words(self.source).skip(1)).any(|pair| pair == ("struct", &own.name));
        if has_a_tag { format!("struct {}", own.name) } else { own.name.clone() }
    }
}

fn words(source: &str) -> impl Iterator<Item = &str> {
    source.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The questions about one struct.
pub(crate) struct LayoutProbe<'a> {
    own: &'a Struct,
    questions: Vec<Question>,
}

struct Question {
    /// The field, as C reaches it. It is empty for the struct itself.
    field: String,
    fact: Fact,
    in_the_model: u64,
}

#[derive(Clone, Copy)]
enum Fact {
    Offset,
    Bytes,
    /// `lane` reaches one number of the field's first value.
    IsFloat {
        lane: &'static str,
        dimensions: usize,
    },
}

impl<'a> LayoutProbe<'a> {
    /// Only OpenCL C, which `has_vectors`, has a way to reach a lane.
    pub fn new(own: &'a Struct, has_vectors: bool) -> Self {
        let mut probe = Self { own, questions: Vec::new() };
        probe.ask_about_fields(own, "", 0, has_vectors);
        probe.questions.push(Question { field: String::new(), fact: Fact::Bytes, in_the_model: own.bytes as u64 });
        probe
    }

    fn ask_about_fields(&mut self, own: &Struct, prefix: &str, start: usize, has_vectors: bool) {
        for field in &own.fields {
            let path = format!("{prefix}{}", field.name);
            let offset = start + field.offset;
            let dimensions = field.shape.len();
            self.ask(&path, Fact::Offset, offset);
            // The inner fields come before the size, since they tell more of why it differs.
            if let Type::Struct(inner) = &field.element {
                self.ask_about_fields(inner, &format!("{path}{}.", "[0]".repeat(dimensions)), offset, has_vectors);
            }
            self.ask(&path, Fact::Bytes, field.bytes());
            if let Type::Plain(Element { scalar, lanes }) = field.element
                && (lanes == 1 || has_vectors)
            {
                let lane = if lanes == 1 { "" } else { ".s0" };
                self.ask(&path, Fact::IsFloat { lane, dimensions }, scalar.is_float().into());
            }
        }
    }

    fn ask(&mut self, field: &str, fact: Fact, in_the_model: usize) {
        self.questions.push(Question { field: field.to_owned(), fact, in_the_model: in_the_model as u64 });
    }

    pub fn answer_count(&self) -> usize {
        self.questions.len()
    }

    /// `byte_pointer` is the type of a pointer to the struct's bytes.
    pub fn statements(&self, byte_pointer: &str) -> String {
        let statement = |(position, Question { field, fact, .. }): (usize, &Question)| {
            let place = if field.is_empty() { format!("*{SUBJECT}") } else { format!("{SUBJECT}->{field}") };
            let answer = match fact {
                Fact::Offset => format!("({byte_pointer})&{place} - ({byte_pointer}){SUBJECT}"),
                Fact::Bytes => format!("sizeof({place})"),
                // The conditional has the field's type, and only a float has a half.
                Fact::IsFloat { lane, dimensions } => {
                    format!("(1 ? 1 : {place}{}{lane}) / 2 > 0", "[0]".repeat(*dimensions))
                }
            };
            format!("    {ANSWERS}[{position}] = {answer};\n")
        };
        self.questions.iter().enumerate().map(statement).collect()
    }

    /// Names the first field in which the compiler's `answers` differ from the model.
    pub fn judge(&self, answers: &[u64]) -> Result<(), DeviceError> {
        let mut pairs = self.questions.iter().zip(answers);
        let Some((question, found)) = pairs.find(|(question, found)| question.in_the_model != **found) else {
            return Ok(());
        };
        let Question { field, fact, in_the_model } = question;
        let name = &self.own.name;
        let kind = |is_float: u64| if is_float == 1 { "a float" } else { "an integer" };
        Err(DeviceError::Signature(match fact {
            Fact::Bytes if field.is_empty() => format!(
                "`{name}` takes {found} bytes in the source, and {in_the_model} in the model; \
                 the model may lack its last fields, or an `align`"
            ),
            Fact::Bytes => {
                format!(
                    "the field `{field}` of `{name}` takes {found} bytes in the source, and {in_the_model} in the model"
                )
            }
            Fact::Offset => format!(
                "the field `{field}` of `{name}` starts at byte {found} in the source, and at {in_the_model} in the model"
            ),
            Fact::IsFloat { .. } => format!(
                "the field `{field}` of `{name}` is {} in the source, and {} in the model",
                kind(*found),
                kind(*in_the_model)
            ),
        }))
    }

    /// The error for a compiler that refuses the statements, as it does if the source lacks a field.
    pub fn refusal(&self, log: &str) -> DeviceError {
        let line = log.lines().find(|line| line.contains("error")).unwrap_or(log);
        let cause = line.rsplit_once("error: ").map_or(line, |(_, cause)| cause);
        DeviceError::Signature(format!(
            "the source's struct has other fields than the model's `{}`: {cause}",
            self.own.name
        ))
    }
}
