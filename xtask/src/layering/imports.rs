//! Reads which of a crate's files import which. Test code is left out.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree};

/// A module's names from the crate's root, or the segments of a path as written.
pub(super) type ModulePath = Vec<String>;
/// For each module that has a file, the modules that define what it uses.
pub(super) type Imports = BTreeMap<ModulePath, BTreeSet<ModulePath>>;

#[derive(Default)]
struct Module {
    /// What each name that a `use` brings in stands for.
    aliases: BTreeMap<String, ModulePath>,
    globs: Vec<ModulePath>,
    /// Every path and type name in the rest of the file.
    paths: BTreeSet<ModulePath>,
}

#[derive(Default)]
struct Crate(BTreeMap<ModulePath, Module>);

/// `source_of` gives the text of a module's file.
pub(super) fn read(source_of: &dyn Fn(&[String]) -> String) -> Imports {
    let mut krate = Crate::default();
    krate.load(Vec::new(), source_of);
    let imports = krate.0.iter().map(|(name, module)| {
        let paths = module
            .aliases
            .values()
            .chain(&module.globs)
            .chain(&module.paths);
        let used = paths.map(|path| krate.definer(name, path));
        (name.clone(), used.filter(|used| used != name).collect())
    });
    imports.collect()
}

impl Crate {
    fn load(&mut self, name: ModulePath, source_of: &dyn Fn(&[String]) -> String) {
        let mut module = Module::default();
        for item in syn::parse_file(&source_of(&name)).unwrap().items {
            match item {
                Item::Mod(child) if child.attrs.iter().any(is_test_only) => {}
                Item::Mod(child) if child.content.is_none() => {
                    self.load([&name[..], &[child.ident.to_string()]].concat(), source_of);
                }
                Item::Use(import) => module.add_use(&import.tree, Vec::new()),
                item => module.add_paths(item.into_token_stream()),
            }
        }
        self.0.insert(name, module);
    }

    /// The module that defines what `path` names inside `from`, following re-exports.
    fn definer(&self, from: &[String], path: &[String]) -> ModulePath {
        let Some((first, rest)) = path.split_first() else {
            return from.to_vec();
        };
        let (module, child) = (&self.0[from], [from, &path[..1]].concat());
        match &**first {
            "crate" => self.definer(&[], rest),
            "self" => self.definer(from, rest),
            "super" => self.definer(&from[..from.len() - 1], rest),
            _ if self.0.contains_key(&child) => self.definer(&child, rest),
            _ if let Some(alias) = module.aliases.get(first).filter(|it| it[0] != *first) => {
                self.definer(from, &[alias, rest].concat())
            }
            _ => {
                let has_name = |it: &ModulePath| self.0[it].paths.contains(&path[..1]);
                let globs = module.globs.iter().filter(|glob| glob[0] != *first);
                let mut sources = globs.map(|glob| self.definer(from, glob));
                sources.find(has_name).unwrap_or_else(|| from.to_vec())
            }
        }
    }
}

impl Module {
    fn add_use(&mut self, tree: &UseTree, mut path: ModulePath) {
        let (last, alias) = match tree {
            UseTree::Path(segment) => {
                path.push(segment.ident.to_string());
                return self.add_use(&segment.tree, path);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|it| self.add_use(it, path.clone()));
            }
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(renamed) => (&renamed.ident, Some(renamed.rename.to_string())),
        };
        path.extend((last != "self").then(|| last.to_string()));
        self.aliases
            .insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path);
    }

    /// Reads tokens rather than syntax, so that paths inside macro calls count too.
    fn add_paths(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => colons += 1,
                TokenTree::Ident(name) => {
                    if std::mem::take(&mut colons) != 2 {
                        path.clear();
                    }
                    path.push(name.to_string());
                    // A lone lowercase word is a keyword or a variable, whatever module has its name.
                    if path.len() > 1 || path[0].starts_with(char::is_uppercase) {
                        self.paths.insert(path.clone());
                    }
                }
                TokenTree::Group(group) => self.add_paths(group.stream()),
                _ => path.clear(),
            }
        }
    }
}

fn is_test_only(attribute: &syn::Attribute) -> bool {
    let condition = attribute.meta.to_token_stream().to_string();
    attribute.path().is_ident("cfg") && condition.contains("test")
}
