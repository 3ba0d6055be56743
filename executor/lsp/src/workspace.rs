//! The open documents, which take precedence over the files on disk.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    InitializeParams, Uri,
};
use nexa_core::agent::Sources;
use nexa_core::compile::Options;
use nexa_core::editor::Document;
use nexa_core::open::environment::{Environment, EnvironmentError, FILE_NAME};
use nexa_core::open::lock::{LOCK_EXTENSION, Lock};
use ropey::Rope;

use crate::Host;
use crate::protocol::count_characters_before;
use crate::uri::{convert_to_path, convert_to_uri};

pub struct Workspace<'a> {
    host: Host<'a>,
    directories: Vec<PathBuf>,
    open: Vec<OpenDocument>,
    /// The documents whose diagnostics need to be published.
    changed: Vec<Uri>,
    environments: RefCell<HashMap<String, Rc<EnvironmentText>>>,
}

pub struct OpenDocument {
    pub uri: Uri,
    /// Canonical where the file exists. For a document that is not a file, its URI.
    pub path: String,
    pub version: i32,
    /// A rope, because a rename sends one edit for each reference.
    text: Rope,
    analysis: OnceCell<Analysis>,
}

pub struct Analysis {
    pub document: Document,
    pub environment: Option<Rc<EnvironmentText>>,
}

pub struct EnvironmentText {
    pub path: String,
    pub text: String,
    pub parsed: Result<Environment, EnvironmentError>,
}

impl<'a> Workspace<'a> {
    pub fn new(host: Host<'a>, client: &InitializeParams) -> Self {
        let directories = client
            .workspace_folders
            .iter()
            .flatten()
            .filter_map(|directory| convert_to_path(&directory.uri));
        Self {
            host,
            directories: directories.collect(),
            open: Vec::new(),
            changed: Vec::new(),
            environments: RefCell::default(),
        }
    }

    pub fn open_document(
        &mut self,
        DidOpenTextDocumentParams {
            text_document: opened,
        }: DidOpenTextDocumentParams,
    ) {
        let path = convert_to_path(&opened.uri)
            .map_or(opened.uri.to_string(), |path| self.canonicalize_path(&path));
        self.open.retain(|open| open.uri != opened.uri);
        let (uri, version, text) = (opened.uri, opened.version, opened.text.into());
        self.open.push(OpenDocument {
            uri,
            path: path.clone(),
            version,
            text,
            analysis: OnceCell::new(),
        });
        self.invalidate_analyses(Some(&path));
    }

    pub fn change_document(&mut self, change: DidChangeTextDocumentParams) {
        let Some(open) = self
            .open
            .iter_mut()
            .find(|open| open.uri == change.text_document.uri)
        else {
            return;
        };
        for edit in change.content_changes {
            let Some(range) = edit.range else {
                open.text = edit.text.into();
                continue;
            };
            let [start, end] = [range.start, range.end]
                .map(|position| count_characters_before(&open.text, position));
            open.text.remove(start..end.max(start));
            open.text.insert(start, &edit.text);
        }
        open.version = change.text_document.version;
        let path = open.path.clone();
        self.invalidate_analyses(Some(&path));
    }

    pub fn close_document(
        &mut self,
        DidCloseTextDocumentParams {
            text_document: closed,
        }: DidCloseTextDocumentParams,
    ) {
        self.open.retain(|open| open.uri != closed.uri);
        self.changed.push(closed.uri);
        self.reload_files();
    }

    /// Discards every analysis, because any file on disk may have changed.
    pub fn reload_files(&mut self) {
        self.invalidate_analyses(None);
    }

    /// Discards the analyses that depend on the file at `path`, or all of them if it is `None`.
    fn invalidate_analyses(&mut self, path: Option<&str>) {
        for open in &mut self.open {
            let depends_on = |path: &str| {
                open.path == path
                    || open.analysis.get().is_some_and(
                        |Analysis {
                             document,
                             environment,
                         }| {
                            environment
                                .as_ref()
                                .is_some_and(|environment| environment.path == path)
                                || document.files().any(|file| **file.path == *path)
                        },
                    )
            };
            if path.is_none_or(depends_on) {
                open.analysis.take();
                self.changed.push(open.uri.clone());
            }
        }
    }

    pub fn take_changed_uris(&mut self) -> Vec<Uri> {
        let mut changed = std::mem::take(&mut self.changed);
        changed.sort();
        changed.dedup();
        changed
    }

    /// Returns the open source with `uri`. An open environment file is not a source.
    pub fn find_document(&self, uri: &Uri) -> Option<&OpenDocument> {
        self.open
            .iter()
            .find(|open| open.uri == *uri && !open.path.ends_with(".json"))
    }

    pub fn get_analysis<'o>(&self, open: &'o OpenDocument) -> &'o Analysis {
        open.analysis.get_or_init(|| {
            let environment = self.load_environment(&open.path);
            let parsed = environment
                .as_ref()
                .and_then(|environment| environment.parsed.as_ref().ok());
            let options = Options {
                path: &open.path,
                environment: parsed,
                sources: self,
            };
            Analysis {
                document: Document::new(&String::from(&open.text), &options),
                environment,
            }
        })
    }

    /// Returns the other open or workspace programs that include the file at `path`.
    pub fn find_includers(&self, path: &str) -> impl Iterator<Item = Document> {
        let on_disk = self
            .directories
            .iter()
            .flat_map(|directory| (self.host.find_sources)(directory));
        let mut paths: Vec<String> = on_disk.map(|path| self.canonicalize_path(&path)).collect();
        paths.extend(self.open.iter().map(|open| open.path.clone()));
        paths.sort();
        paths.dedup();
        let documents = paths
            .into_iter()
            .filter(move |other| other != path)
            .filter_map(|other| {
                let text = self
                    .read_file(&other)
                    .ok()
                    .filter(|text| text.contains("include"))?;
                Some(Document::new(
                    &text,
                    &Options {
                        path: &other,
                        environment: None,
                        sources: self,
                    },
                ))
            });
        documents.filter(move |document| document.files().any(|file| **file.path == *path))
    }

    pub fn read_lock(&self, open: &OpenDocument) -> Option<Lock> {
        let path = Path::new(&open.path).with_extension(LOCK_EXTENSION);
        Lock::parse(&self.read_file(&path.to_string_lossy()).ok()?).ok()
    }

    /// Returns the strength of the goal `name`, unless its entry in `lock` is for another contract.
    pub fn describe_strength(
        &self,
        open: &OpenDocument,
        lock: &Lock,
        name: &str,
    ) -> Option<String> {
        let program = self.get_analysis(open).document.get_program()?;
        let entry = lock.find_entry(name)?;
        let is_current = entry.contract_digest == program.get_goal_digest(program.find_goal(name)?);
        is_current.then(|| (self.host.describe_strength)(Path::new(&open.path), entry))?
    }

    /// Returns the URI of `path`. For an open file it is the editor's, which may contain a symlink.
    pub fn get_uri(&self, path: &str) -> Option<Uri> {
        match self.open.iter().find(|open| open.path == path) {
            Some(open) => Some(open.uri.clone()),
            None => convert_to_uri(path),
        }
    }

    /// Returns the environment of `source`. The file is read on every call, because few editors
    /// report changes to it, and parsed only if its text differs.
    fn load_environment(&self, source: &str) -> Option<Rc<EnvironmentText>> {
        let path = match &self.host.environment {
            Some(named) => self.canonicalize_path(named),
            None => self.locate_file(Some(source), FILE_NAME)?,
        };
        let text = self.read_file(&path).ok()?;
        let mut environments = self.environments.borrow_mut();
        if let Some(cached) = environments.get(&path).filter(|cached| cached.text == text) {
            return Some(Rc::clone(cached));
        }
        let loaded = Rc::new(EnvironmentText {
            path: path.clone(),
            parsed: Environment::parse(&text),
            text,
        });
        environments.insert(path, Rc::clone(&loaded));
        Some(loaded)
    }

    fn canonicalize_path(&self, path: &Path) -> String {
        let path = path.to_string_lossy();
        self.locate_file(None, &path)
            .unwrap_or_else(|| path.into_owned())
    }
}

impl Sources for Workspace<'_> {
    fn locate_file(&self, importer: Option<&str>, name: &str) -> Option<String> {
        self.host.disk.locate_file(importer, name)
    }

    fn read_file(&self, path: &str) -> Result<String, String> {
        let open = self.open.iter().find(|open| open.path == path);
        open.map_or_else(
            || self.host.disk.read_file(path),
            |open| Ok(String::from(&open.text)),
        )
    }
}
