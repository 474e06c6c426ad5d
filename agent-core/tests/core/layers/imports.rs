//! Reads a crate's source into a graph of imports between its files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// A module's path from its crate's root, which itself has the empty path.
pub type ModulePath = Vec<String>;

/// What one source file refers to.
#[derive(Default)]
pub struct SourceFile {
    /// The files of the same crate from which it imports.
    pub imports: BTreeSet<ModulePath>,
    /// The types for which it has an inherent `impl` block.
    pub implemented_types: BTreeSet<String>,
}

pub struct ImportGraph(pub BTreeMap<ModulePath, SourceFile>);

impl ImportGraph {
    /// Reads the workspace member in `crate_directory`.
    pub fn load(crate_directory: &str) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(crate_directory);
        let mut syntax_trees = BTreeMap::new();
        parse_directory(&root.join("src"), &[], &mut syntax_trees);
        let modules: BTreeSet<_> = syntax_trees.keys().cloned().collect();
        let read_file = |(module, syntax_tree): (ModulePath, syn::File)| {
            let mut visitor =
                Visitor { modules: &modules, scope: module.clone(), file: SourceFile::default() };
            visitor.visit_file(&syntax_tree);
            visitor.file.imports.remove(&module);
            (module, visitor.file)
        };
        Self(syntax_trees.into_iter().map(read_file).collect())
    }

    /// The files that import themselves through others.
    pub fn list_files_in_cycles(&self) -> Vec<String> {
        let is_in_cycle = |start: &&ModulePath| {
            let mut visited = BTreeSet::new();
            let mut pending = Vec::from_iter(&self.0[*start].imports);
            while let Some(module) = pending.pop() {
                if visited.insert(module) {
                    pending.extend(&self.0[module].imports);
                }
            }
            visited.contains(start)
        };
        self.0.keys().filter(is_in_cycle).map(|module| module.join("::")).collect()
    }
}

fn parse_directory(
    directory: &Path,
    parent: &[String],
    syntax_trees: &mut BTreeMap<ModulePath, syn::File>,
) {
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut module = parent.to_vec();
        module.extend((!matches!(name, "lib" | "mod")).then(|| name.to_owned()));
        if path.is_dir() {
            parse_directory(&path, &module, syntax_trees);
        } else if path.extension().is_some_and(|extension| extension == "rs") && name != "tests" {
            syntax_trees
                .insert(module, syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
        }
    }
}

struct Visitor<'a> {
    /// Every file of the crate.
    modules: &'a BTreeSet<ModulePath>,
    /// The module being visited, which may be an inline one.
    scope: ModulePath,
    file: SourceFile,
}

impl Visitor<'_> {
    /// Records the file that `segments` names an item of, unless that is in another crate.
    fn add_import(&mut self, segments: &[String]) {
        let child = [&self.scope[..], &segments[..1]].concat();
        if !matches!(&*segments[0], "crate" | "super" | "self") && !self.modules.contains(&child) {
            return;
        }
        let mut module = self.scope.clone();
        for segment in segments {
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ => module.push(segment.clone()),
            }
        }
        while !self.modules.contains(&module) {
            module.pop();
        }
        self.file.imports.insert(module);
    }

    fn add_use_tree(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let append = |ident: &syn::Ident| [prefix, &[ident.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.add_use_tree(&append(&path.ident), &path.tree),
            syn::UseTree::Name(name) => self.add_import(&append(&name.ident)),
            syn::UseTree::Rename(rename) => self.add_import(&append(&rename.ident)),
            syn::UseTree::Glob(_) => self.add_import(prefix),
            syn::UseTree::Group(group) => {
                group.items.iter().for_each(|item| self.add_use_tree(prefix, item))
            }
        }
    }
}

impl Visit<'_> for Visitor<'_> {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.add_import(&Vec::from_iter(
                path.segments.iter().map(|segment| segment.ident.to_string()),
            ));
        }
        visit::visit_path(self, path);
    }

    /// `pub(in path)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            self.scope.push(item.ident.to_string());
            visit::visit_item_mod(self, item);
            self.scope.pop();
        }
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let (None, syn::Type::Path(self_type)) = (&item.trait_, &*item.self_ty) {
            let name = self_type.path.segments.last().unwrap().ident.to_string();
            self.file.implemented_types.insert(name);
        }
        visit::visit_item_impl(self, item);
    }
}
