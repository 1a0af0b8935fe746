//! Reads a crate's source into modules, and works out which module each path in them leads to. Test code is skipped.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use proc_macro2::{TokenStream, TokenTree};
use syn::{
    Attribute, Item, UseTree,
    visit::{self, Visit},
};

/// The segments of a path. A module is identified by its path from the crate's root.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub is_folder: bool,
    /// The names of the items that it defines.
    defined: BTreeSet<String>,
    /// The path behind each name that it imports or re-exports.
    imported: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    /// Every path that is written in it.
    paths: BTreeSet<Segments>,
}

#[derive(Default)]
pub struct Crate {
    pub modules: BTreeMap<Segments, Module>,
}

impl Crate {
    pub fn read(source_folder: &Path) -> Self {
        let mut found = Self::default();
        Reader { found: &mut found, source_folder, module: Vec::new() }.read_file(&source_folder.join("lib.rs"));
        found
    }

    /// Each use of one module by another, as the user, the used module, and the path as it is written.
    pub fn uses(&self) -> Vec<(&Segments, Segments, String)> {
        let mut uses = Vec::new();
        for (user, module) in &self.modules {
            for path in &module.paths {
                let used = self.resolve(user, path, &mut BTreeSet::new()).unwrap_or_default();
                // A parent that only passes a name on does not count as used. The module that defines the name does.
                let counts = |(index, used): &(usize, Segments)| *index == 0 || !user.starts_with(used);
                uses.extend(used.into_iter().enumerate().filter(counts).map(|(_, used)| (user, used, path.join("::"))));
            }
        }
        uses
    }

    /// The module that defines what `path` names in `here`, followed by the modules that re-export it on the way.
    /// `None` if it belongs to another crate.
    fn resolve(&self, here: &[String], path: &[String], seen: &mut BTreeSet<Segments>) -> Option<Vec<Segments>> {
        let Some((name, rest)) = path.split_first() else { return Some(vec![here.to_vec()]) };
        let (module, child) = (&self.modules[here], [here, &path[..1]].concat());
        match name.as_str() {
            "crate" => self.resolve(&[], rest, seen),
            "super" => self.resolve(here.split_last()?.1, rest, seen),
            "self" => self.resolve(here, rest, seen),
            _ if self.modules.contains_key(&child) => self.resolve(&child, rest, seen),
            _ if module.defined.contains(name) => Some(vec![here.to_vec()]),
            _ if !seen.insert(child) => None,
            _ => {
                let mut found = match module.imported.get(name) {
                    Some(source) => self.resolve(here, &[source, rest].concat(), seen),
                    None => module.globs.iter().find_map(|glob| {
                        let source = self.resolve(here, glob, seen)?.swap_remove(0);
                        self.resolve(&source, path, seen)
                    }),
                }?;
                found.push(here.to_vec());
                Some(found)
            }
        }
    }
}

struct Reader<'a> {
    found: &'a mut Crate,
    source_folder: &'a Path,
    module: Segments,
}

impl Reader<'_> {
    fn current(&mut self) -> &mut Module {
        self.found.modules.entry(self.module.clone()).or_default()
    }

    fn read_file(&mut self, file: &Path) {
        let source = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        self.current();
        self.visit_file(&syn::parse_file(&source).unwrap_or_else(|error| panic!("{}: {error}", file.display())));
    }

    fn read_use(&mut self, prefix: &[String], tree: &UseTree) {
        let extended = |name: &syn::Ident| match name.to_string() {
            name if name == "self" && !prefix.is_empty() => prefix.to_vec(),
            name => [prefix, &[name]].concat(),
        };
        let (path, alias) = match tree {
            UseTree::Path(inner) => return self.read_use(&extended(&inner.ident), &inner.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.read_use(prefix, tree)),
            UseTree::Name(leaf) => (extended(&leaf.ident), extended(&leaf.ident).pop()),
            UseTree::Rename(leaf) => (extended(&leaf.ident), Some(leaf.rename.to_string())),
            UseTree::Glob(_) => (prefix.to_vec(), None),
        };
        match alias {
            Some(alias) => drop(self.current().imported.insert(alias, path.clone())),
            None => self.current().globs.push(path.clone()),
        }
        self.current().paths.insert(path);
    }

    /// A single lowercase word is left out, because it is usually a variable, which may be named like a module.
    fn add_path(&mut self, path: Segments) {
        if path.len() > 1 || path.first().is_some_and(|name| name.starts_with(char::is_uppercase)) {
            self.current().paths.insert(path);
        }
    }

    /// Finds the paths in a macro's arguments, which `syn` does not parse.
    fn read_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
                token => {
                    if std::mem::take(&mut colons) != 2 || !matches!(token, TokenTree::Ident(_)) {
                        self.add_path(std::mem::take(&mut path));
                    }
                    match token {
                        TokenTree::Ident(name) => path.push(name.to_string()),
                        TokenTree::Group(group) => self.read_tokens(group.stream()),
                        TokenTree::Punct(_) | TokenTree::Literal(_) => {}
                    }
                }
            }
        }
        self.add_path(path);
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Const(item) => (&item.attrs, Some(&item.ident)),
            Item::Enum(item) => (&item.attrs, Some(&item.ident)),
            Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
            Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
            Item::Static(item) => (&item.attrs, Some(&item.ident)),
            Item::Struct(item) => (&item.attrs, Some(&item.ident)),
            Item::Trait(item) => (&item.attrs, Some(&item.ident)),
            Item::Type(item) => (&item.attrs, Some(&item.ident)),
            Item::Impl(item) => (&item.attrs, None),
            Item::Mod(item) => (&item.attrs, None),
            Item::Use(item) => (&item.attrs, None),
            _ => return visit::visit_item(self, item),
        };
        if !attributes.iter().any(is_for_tests) {
            self.current().defined.extend(name.map(ToString::to_string));
            visit::visit_item(self, item);
        }
    }

    /// A macro such as `id!(TaskId)` is taken to define the capitalised words that it is given.
    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        let words = item.mac.tokens.clone().into_iter().filter(|token| matches!(token, TokenTree::Ident(_)));
        let names = words.map(|word| word.to_string()).filter(|word| word.starts_with(char::is_uppercase));
        let module = self.current();
        module.defined.extend(names.filter(|name| !module.imported.contains_key(name)));
        visit::visit_item_macro(self, item);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.module.push(item.ident.to_string());
        let folder = self.source_folder.join(self.module.join("/"));
        self.current().is_folder = folder.is_dir();
        match &item.content {
            Some((_, items)) => items.iter().for_each(|item| self.visit_item(item)),
            None if folder.join("mod.rs").exists() => self.read_file(&folder.join("mod.rs")),
            None => self.read_file(&folder.with_extension("rs")),
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.read_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add_path(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.read_tokens(call.tokens.clone());
    }

    /// `pub(in crate::a)` names a module without using it.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn is_for_tests(attribute: &Attribute) -> bool {
    let condition = attribute.meta.require_list().map(|list| list.tokens.to_string().replace(' ', ""));
    attribute.path().is_ident("cfg") && condition.is_ok_and(|text| text == "test" || text.starts_with("all(test,"))
}
