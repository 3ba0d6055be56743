//! Joins a source, its includes and its implementation files into one program.

use std::collections::HashSet;
use std::sync::Arc;

use super::diagnostics::DiagnosticKind;
use super::program::{Expected, Goal, Implementation, Program};
use super::rules::NodePath;
use super::syntax::{self, FileKind, FileReference, Syntax};
use super::types::{Type, Types};
use crate::agent::Sources;
use crate::detection::is_empty_source;
use crate::diagnostic::Diagnostic;
use crate::json::Json;
use crate::source::{LineIndex, MAX_SOURCE_BYTES, normalize_text};

pub(super) const MAX_INCLUDE_DEPTH: usize = 64;

/// A file that a source names: a library, or the code of a goal.
#[derive(Clone, Debug)]
pub struct IncludedFile {
    pub path: Arc<str>,
    pub text: String,
    pub index: LineIndex,
    pub diagnostics: Vec<Diagnostic>,
}

/// The syntax of an included library.
pub(crate) struct Library {
    /// Its index in [`LinkedProgram::files`].
    pub file: usize,
    pub syntax: Syntax,
    /// The indexes of its first goal and first type in the linked program.
    pub first_goal: usize,
    pub first_type: usize,
}

pub(crate) struct LinkedProgram {
    /// The root file. Its `program` also has the libraries' declarations, after its own.
    pub root: Syntax,
    pub libraries: Vec<Library>,
    pub files: Vec<IncludedFile>,
    /// The goal index and file index of each `implementation file`. The file index is `None` if it
    /// could not be read.
    pub code_files: Vec<(usize, Option<usize>)>,
    /// Each string of the root that names a file, with that file's index.
    pub root_references: Vec<(FileReference, usize)>,
    /// Whether an include failed, so that its declarations are missing.
    pub has_missing_library: bool,
}

struct Linker<'a> {
    sources: &'a dyn Sources,
    linked: LinkedProgram,
    /// The canonical paths of the files that are being included, outermost first.
    stack: Vec<String>,
    total_bytes: usize,
}

/// Links `root`, which was parsed from `path`, and adds its errors to `diagnostics`.
pub(super) fn link_program(
    root: Syntax,
    path: &str,
    sources: &dyn Sources,
    diagnostics: &mut Vec<Diagnostic>,
) -> LinkedProgram {
    let references = list_references(&root, 0);
    let mut linker = Linker {
        sources,
        linked: LinkedProgram {
            root,
            libraries: Vec::new(),
            files: Vec::new(),
            code_files: Vec::new(),
            root_references: Vec::new(),
            has_missing_library: false,
        },
        stack: Vec::new(),
        total_bytes: 0,
    };
    if !references.is_empty() {
        linker.stack.push(
            sources
                .locate_file(None, path)
                .unwrap_or_else(|| path.to_owned()),
        );
        linker.linked.root_references = linker.resolve_references(path, references, diagnostics);
    }
    let mut linked = linker.linked;
    let library_goals = linked
        .libraries
        .iter()
        .flat_map(|library| &library.syntax.spans.goals);
    let goals = linked.root.spans.goals.iter().chain(library_goals);
    let literals: Vec<Option<&Json>> = goals.map(|goal| goal.literal.as_ref()).collect();
    let program = Arc::make_mut(&mut linked.root.program);
    convert_map_aliases(program, &literals);
    quote_decimals(program, &literals);
    linked
}

/// A named file, with the index of the goal whose code it is, or `None` for an include.
type Reference = (FileReference, Option<usize>);

fn list_references(syntax: &Syntax, first_goal: usize) -> Vec<Reference> {
    let includes = syntax
        .spans
        .includes
        .iter()
        .map(|include| (include.clone(), None));
    let goals = syntax.spans.goals.iter().zip(first_goal..);
    let code_files =
        goals.filter_map(|(goal, index)| Some((goal.implementation_file.clone()?, Some(index))));
    includes.chain(code_files).collect()
}

impl Linker<'_> {
    /// Loads the `references` of the file at `importer`, and returns the index of each loaded file.
    fn resolve_references(
        &mut self,
        importer: &str,
        references: Vec<Reference>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<(FileReference, usize)> {
        let mut resolved = Vec::new();
        for (reference, goal) in references {
            let result = match goal {
                Some(goal) => self.load_code(importer, &reference.name, goal),
                None => self.load_library(importer, &reference.name),
            };
            match goal {
                Some(goal) => self
                    .linked
                    .code_files
                    .push((goal, result.as_ref().ok().copied())),
                None => self.linked.has_missing_library |= result.is_err(),
            }
            match result {
                Ok(file) => resolved.push((reference, file)),
                Err(problem) => diagnostics.push(problem.with_span(reference.span)),
            }
        }
        resolved
    }

    fn load_library(&mut self, importer: &str, name: &str) -> Result<usize, DiagnosticKind> {
        let path = self.locate_file(importer, name)?;
        if let Some(start) = self.stack.iter().position(|other| *other == path) {
            let paths = self.stack.iter().skip(start).chain([&path]);
            let names: Vec<&str> = paths.filter_map(|path| path.rsplit('/').next()).collect();
            return Err(DiagnosticKind::IncludeCycle {
                cycle: names.join(" -> "),
            });
        }
        if let Some(file) = self.find_loaded_file(&path) {
            return Ok(file);
        }
        if self.stack.len() > MAX_INCLUDE_DEPTH {
            return Err(DiagnosticKind::IncludesTooDeep);
        }
        let file = self.read_file(&path, name)?;
        let Some(included) = self
            .linked
            .files
            .get(file)
            .filter(|included| !is_empty_source(&included.text))
        else {
            return Ok(file);
        };
        let (syntax, mut diagnostics) =
            syntax::parse_source(&included.text, &path, FileKind::Library, &included.index);
        // A file in another language version has no declarations.
        self.linked.has_missing_library |= !diagnostics.is_empty() && syntax.spans.goals.is_empty();
        let program = Arc::make_mut(&mut self.linked.root.program);
        let (found, expected) = (syntax.program.target, program.target);
        if let Some(span) = syntax.spans.target.filter(|_| found != expected) {
            diagnostics.push(DiagnosticKind::OtherTarget { found, expected }.with_span(span));
        }
        let (first_goal, first_type) = (program.goals.len(), program.types.len());
        program.goals.extend_from_slice(&syntax.program.goals);
        program.types.extend_from_slice(&syntax.program.types);
        let references = list_references(&syntax, first_goal);
        self.linked.libraries.push(Library {
            file,
            syntax,
            first_goal,
            first_type,
        });
        self.stack.push(path.clone());
        self.resolve_references(&path, references, &mut diagnostics);
        self.stack.pop();
        if let Some(included) = self.linked.files.get_mut(file) {
            included.diagnostics = diagnostics;
        }
        Ok(file)
    }

    fn load_code(
        &mut self,
        importer: &str,
        name: &str,
        goal: usize,
    ) -> Result<usize, DiagnosticKind> {
        let outside = || DiagnosticKind::FileOutsideDirectory {
            name: name.to_owned(),
        };
        if name.starts_with('/') || name.split('/').any(|part| part == "..") {
            return Err(outside());
        }
        let path = self.locate_file(importer, name)?;
        // A symbolic link in a cloned repository could otherwise copy any file into the lockfile.
        let source_path = self.sources.locate_file(None, importer).unwrap_or_default();
        if !path.starts_with(source_path.trim_end_matches(|character| character != '/')) {
            return Err(outside());
        }
        let file = self
            .find_loaded_file(&path)
            .map_or_else(|| self.read_file(&path, name), Ok)?;
        let program = Arc::make_mut(&mut self.linked.root.program);
        let target = program.target;
        if let Some((goal, included)) = program.goals.get_mut(goal).zip(self.linked.files.get(file))
        {
            goal.implementation = Some(Implementation::from_code(target, &included.text));
        }
        Ok(file)
    }

    fn locate_file(&self, importer: &str, name: &str) -> Result<String, DiagnosticKind> {
        let path = self.sources.locate_file(Some(importer), name);
        path.ok_or_else(|| DiagnosticKind::FileNotFound {
            name: name.to_owned(),
        })
    }

    fn find_loaded_file(&self, path: &str) -> Option<usize> {
        self.linked
            .files
            .iter()
            .position(|file| *file.path == *path)
    }

    fn read_file(&mut self, path: &str, name: &str) -> Result<usize, DiagnosticKind> {
        let mut text =
            self.sources
                .read_file(path)
                .map_err(|cause| DiagnosticKind::FileUnreadable {
                    name: name.to_owned(),
                    cause,
                })?;
        self.total_bytes += text.len();
        if self.total_bytes > MAX_SOURCE_BYTES {
            return Err(DiagnosticKind::TooLarge);
        }
        // The offsets of an error in code are those of its normalised text.
        if [".py", ".ts", ".mts"]
            .iter()
            .any(|extension| path.ends_with(extension))
        {
            text = normalize_text(&text).into_owned();
        }
        self.linked.files.push(IncludedFile {
            path: path.into(),
            index: LineIndex::new(&text),
            text,
            diagnostics: Vec::new(),
        });
        Ok(self.linked.files.len() - 1)
    }
}

impl LinkedProgram {
    /// Returns the library that declares the node at `node_path`, if any, and the node's path in
    /// its own file.
    pub fn localize_path(&self, node_path: NodePath) -> (Option<&Library>, NodePath) {
        let find_by_goal = |index| {
            self.libraries
                .iter()
                .rfind(|library| library.first_goal <= index)
        };
        let find_by_type = |index| {
            self.libraries
                .iter()
                .rfind(|library| library.first_type <= index)
        };
        match node_path {
            NodePath::Goal(index, part) if let Some(library) = find_by_goal(index) => (
                Some(library),
                NodePath::Goal(index - library.first_goal, part),
            ),
            NodePath::Record(index, part) if let Some(library) = find_by_type(index) => (
                Some(library),
                NodePath::Record(index - library.first_type, part),
            ),
            NodePath::Alias(index) if let Some(library) = find_by_type(index) => {
                (Some(library), NodePath::Alias(index - library.first_type))
            }
            _ => (None, node_path),
        }
    }
}

/// Converts each `type T = {Key: Value}` whose only field is named after a key type to an alias of
/// a map. It remains a record if a literal of the program has that field.
fn convert_map_aliases(program: &mut Program, literals: &[Option<&Json>]) {
    let aliases = program
        .types
        .iter()
        .filter(|definition| definition.alias.is_some());
    let key_types: HashSet<String> = aliases
        .map(|definition| definition.name.clone())
        .chain([Type::String, Type::Int].map(|ty| ty.to_string()))
        .collect();
    for definition in &mut program.types {
        if let [field] = definition.fields.as_slice()
            && key_types.contains(&field.name)
            && !uses_field(&program.goals, literals, &field.name)
        {
            let key = Type::from_name(&field.name);
            definition.alias = Some(Type::Map(Box::new(key), Box::new(field.ty.clone())));
            definition.fields.clear();
        }
    }
}

/// Returns whether `literals` or an example of `goals` has an object whose only key is `name`.
fn uses_field(goals: &[Goal], literals: &[Option<&Json>], name: &str) -> bool {
    let mut pending: Vec<&Json> = literals.iter().flatten().copied().collect();
    for example in goals.iter().flat_map(|goal| &goal.examples) {
        pending.push(&example.input);
        if let Expected::Returns(result) = &example.expected {
            pending.push(result);
        }
    }
    while let Some(value) = pending.pop() {
        if value
            .as_object()
            .is_some_and(|members| members.keys().eq([name]))
        {
            return true;
        }
        pending.extend(value.list_children());
    }
    false
}

/// Writes each `Decimal` as a string, so that the plan keeps all of its digits. `literals` has the
/// `implementation value` of each goal.
fn quote_decimals(program: &mut Program, literals: &[Option<&Json>]) {
    let is_decimal = |ty: &Type| ty.list_names().any(|name| name == "Decimal");
    let signatures = program.goals.iter().flat_map(Goal::list_signature_types);
    let definitions = program
        .types
        .iter()
        .flat_map(|definition| definition.list_types());
    if signatures.chain(definitions).all(|ty| !is_decimal(ty)) {
        return;
    }
    let types = Types::from_definitions(&program.types);
    for (goal, literal) in program.goals.iter_mut().zip(literals) {
        for parameter in &mut goal.parameters {
            if let Some(default) = &mut parameter.default {
                types.quote_decimals(default, &parameter.ty);
            }
        }
        for example in &mut goal.examples {
            types.quote_member_decimals(&mut example.input, &goal.parameters);
            if let Expected::Returns(result) = &mut example.expected {
                types.quote_decimals(result, &goal.return_type);
            }
        }
        if let Some(mut value) = literal.cloned() {
            types.quote_decimals(&mut value, &goal.return_type);
            goal.implementation = Some(Implementation::from_value(&value));
        }
    }
}
