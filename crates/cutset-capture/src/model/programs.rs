//! Writes each program's source and headers, and turns its options into a kernel's keys.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cutset_layer::recipe::{Macro, Recipe};
use cutset_layer::trace::{Blob, Call};
use cutset_layer::wire::Wire;
use cutset_model::draft::BuiltSource;
use cutset_model::expr::{Scope, is_identifier};
use cutset_model::space::MAX_PARAMETERS;

use super::names::Names;
use crate::recording::Contents;

pub const FOLDER: &str = "sources";
/// The source that captured models share for their copies.
pub const COPY_SOURCE: &str = "copy_region";
/// A parameter of this name would hide what a scalar's value reads.
const NAMES_IN_VALUES: [&str; 2] = ["frame", "iteration"];

pub struct Programs<'a> {
    contents: &'a Contents,
    model_folder: &'a Path,
    known: HashMap<Blob, Rc<Program>>,
    /// By fingerprint, since a source is often built with several sets of options.
    files: HashMap<String, Files>,
    names: Names,
    pub warnings: Vec<String>,
}

pub struct Program {
    /// From the model's folder.
    pub source: String,
    pub options: Vec<String>,
    /// The macros that become parameters.
    pub parameters: Vec<Macro>,
    /// `None` if the preprocessor could not read it.
    pub built: Option<BuiltSource>,
    recipe: Recipe,
}

/// The paths are from the model's folder.
#[derive(Clone)]
struct Files {
    source: String,
    include_folders: Vec<PathBuf>,
}

impl<'a> Programs<'a> {
    pub fn new(contents: &'a Contents, model_folder: &'a Path) -> Self {
        let mut names = Names::default();
        names.unique(COPY_SOURCE);
        Self { contents, model_folder, known: HashMap::new(), files: HashMap::new(), names, warnings: Vec::new() }
    }

    /// The program of a call that has a snapshot. `extensions` are its device's.
    pub fn of(&mut self, call: &Call, extensions: &str) -> io::Result<Rc<Program>> {
        let blob = call.recipe.expect("only a launch with a recipe gets a snapshot");
        if let Some(known) = self.known.get(&blob) {
            return Ok(known.clone());
        }
        let recipe = Recipe::take(&mut &self.contents.read(blob)?[..]).ok_or(io::ErrorKind::InvalidData)?;
        let files = self.write(&recipe, &call.entry)?;
        let built = self.preprocess(&files, &recipe, extensions);

        let mut options = recipe.flags.clone();
        options.extend(files.include_folders.iter().map(|folder| format!("-I{}", folder.display())));
        let mut parameters = Vec::new();
        for own in &recipe.macros {
            // Each axis of a work-group may need a parameter too.
            if can_be_a_parameter(own) && parameters.len() + call.sizes.global.len() < MAX_PARAMETERS {
                parameters.push(own.clone());
            } else {
                options.push(as_an_option(own));
            }
        }
        let program = Rc::new(Program { source: files.source, options, parameters, built, recipe });
        self.known.insert(blob, program.clone());
        Ok(program)
    }

    fn write(&mut self, recipe: &Recipe, entry: &str) -> io::Result<Files> {
        let fingerprint = recipe.fingerprint();
        if let Some(known) = self.files.get(&fingerprint) {
            return Ok(known.clone());
        }
        // A source's own folder is searched first, so no source may have the name of a header.
        let name = self.names.unique(entry);
        let own_folder = if recipe.headers.is_empty() { FOLDER.to_owned() } else { format!("{FOLDER}/{name}") };
        let is_a_header = recipe.headers.iter().any(|header| header.name.ends_with(&format!("{name}.cl")));
        let source = format!("{own_folder}/{name}{}.cl", if is_a_header { ".main" } else { "" });
        self.write_file(Path::new(&source), &recipe.source)?;

        // The headers keep their places among each other, since one may reach another through `..`.
        let folders = recipe.headers.iter().filter_map(|header| header.path.parent());
        let root = common_ancestor(folders.chain(recipe.include_folders.iter().map(PathBuf::as_path)));
        let moved = |path: &Path| -> PathBuf {
            let inside = path.strip_prefix(&root).expect("the root holds them all");
            Path::new(&own_folder).join("include").join(inside).components().collect()
        };
        for header in &recipe.headers {
            self.write_file(&moved(&header.path), &header.text)?;
        }
        let include_folders: Vec<_> = recipe.include_folders.iter().map(|folder| moved(folder)).collect();
        for folder in &include_folders {
            std::fs::create_dir_all(self.model_folder.join(folder))?;
        }
        let files = Files { source, include_folders };
        self.files.insert(fingerprint, files.clone());
        Ok(files)
    }

    fn write_file(&self, path: &Path, text: &[u8]) -> io::Result<()> {
        let path = self.model_folder.join(path);
        std::fs::create_dir_all(path.parent().expect("it is in a folder"))?;
        std::fs::write(path, text)
    }

    fn preprocess(&mut self, files: &Files, recipe: &Recipe, extensions: &str) -> Option<BuiltSource> {
        let mut macros: Vec<_> = extensions.split_whitespace().map(|name| (name.to_owned(), "1".to_owned())).collect();
        if let Some(version) = recipe.flags.iter().find_map(|flag| flag.strip_prefix("-cl-std=CL")) {
            macros.push(("__OPENCL_C_VERSION__".to_owned(), format!("{}0", version.replace('.', ""))));
        }
        macros.extend(recipe.macros.iter().map(|own| (own.name.clone(), own.body.clone())));
        let folders = files.include_folders.iter().map(|folder| self.model_folder.join(folder)).collect();
        match BuiltSource::read(&self.model_folder.join(&files.source), folders, macros.into_iter()) {
            Ok(built) => Some(built),
            Err(cause) => {
                let loss = "keeps the program's work-group sizes, and has bytes for its own types";
                self.warnings.push(format!("{} {loss}: {cause}", files.source));
                None
            }
        }
    }
}

impl Program {
    /// A name like `wanted` that means nothing to the source.
    pub fn free_name(&self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.recipe.mentions(&name) || self.recipe.macros.iter().any(|own| own.name == name) {
            name += "_";
        }
        name
    }
}

fn can_be_a_parameter(Macro { name, body }: &Macro) -> bool {
    let is_free = is_identifier(name) && !Scope::default().contains(name) && !NAMES_IN_VALUES.contains(&name.as_str());
    // A model gives 0 for such a factor a meaning of its own.
    is_free && !name.contains("loop_unroll_factor") && !body.contains(char::is_control) && !body.ends_with('\\')
}

fn as_an_option(Macro { name, body }: &Macro) -> String {
    let body = body.replace('"', "\\\"");
    if body.contains(char::is_whitespace) { format!("-D{name}=\"{body}\"") } else { format!("-D{name}={body}") }
}

/// The paths are absolute.
fn common_ancestor<'a>(mut paths: impl Iterator<Item = &'a Path>) -> PathBuf {
    let mut ancestor = paths.next().map(Path::to_owned).unwrap_or_default();
    for path in paths {
        while !path.starts_with(&ancestor) {
            ancestor.pop();
        }
    }
    ancestor
}
