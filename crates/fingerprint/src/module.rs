//! What one source file defines, imports and mentions.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use serde::{Deserialize, Serialize};
use syn::{Attribute, Item, UseTree, visit::Visit};

pub type Path = Vec<String>;

#[derive(Default, Serialize, Deserialize)]
pub struct Module {
    /// The digest of its tokens, without comments or test modules.
    pub digest: String,
    /// Whether the file only declares modules and re-exports. Such a file is followed but never hashed.
    pub is_index: bool,
    pub children: BTreeSet<String>,
    pub defines: BTreeSet<String>,
    /// What each name stands for, by `use` or as a type alias.
    pub imports: BTreeMap<String, Vec<Path>>,
    pub globs: Vec<Path>,
    pub mentions: Mentions,
    /// For each `impl` header, the paths in its type and the paths in its trait.
    pub impls: Vec<[BTreeSet<Path>; 2]>,
    /// Constructs that the analysis cannot follow.
    pub refusals: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Mentions {
    pub paths: BTreeSet<Path>,
    pub includes: BTreeSet<String>,
    pub features: BTreeSet<String>,
    /// Whether the file uses `include!`, or includes a file whose name is computed.
    pub generated: bool,
    has_impl: bool,
}

impl Module {
    pub fn parse(text: &str) -> syn::Result<Self> {
        let mut file = syn::parse_file(text)?;
        file.items.retain(|item| !is_test(item));
        let mut module = Self::default();
        module.visit_file(&file);
        let is_plain = |attributes: &[Attribute]| !attributes.iter().any(|attribute| attribute.path().is_ident("cfg"));
        module.is_index = file.items.iter().all(|item| match item {
            Item::Mod(item) => is_plain(&item.attrs),
            Item::Use(item) => is_plain(&item.attrs),
            _ => false,
        });
        module.digest = blake3::hash(without_docs(file.to_token_stream()).to_string().as_bytes()).to_string();
        // To declare a module is not to use it.
        file.items.retain(|item| !matches!(item, Item::Mod(item) if is_plain(&item.attrs)));
        module.mentions.scan(without_docs(file.into_token_stream()), &[], false);
        Ok(module)
    }

    /// The paths of the files that the module includes, given that its own path is `file`.
    pub fn included_files(&self, file: &str) -> Vec<String> {
        let folder = file.rsplit_once('/').map_or(".", |(folder, _)| folder);
        self.mentions.includes.iter().map(|included| format!("{folder}/{included}")).collect()
    }

    fn import(&mut self, tree: &UseTree, prefix: &[String]) {
        let extended =
            |name: &syn::Ident| if name == "self" { prefix.to_vec() } else { [prefix, &[name.to_string()]].concat() };
        let (path, alias) = match tree {
            UseTree::Path(step) => return self.import(&step.tree, &[prefix, &[step.ident.to_string()]].concat()),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(tree, prefix)),
            UseTree::Glob(_) => return self.globs.push(prefix.to_vec()),
            UseTree::Name(leaf) => (extended(&leaf.ident), None),
            UseTree::Rename(leaf) => (extended(&leaf.ident), Some(leaf.rename.to_string())),
        };
        self.imports.entry(alias.or_else(|| path.last().cloned()).unwrap_or_default()).or_default().push(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(item) => self.import(&item.tree, &[]),
            Item::Mod(item) if item.content.is_some() => {
                self.refusals.push(format!("the inline module `{}`; give it a file", item.ident));
            }
            Item::Mod(item) => self.children.extend([item.ident.to_string()]),
            Item::ExternCrate(_) => self.refusals.push("`extern crate`; write `use`".into()),
            Item::Impl(item) => {
                let of_trait = item.trait_.as_ref().map(|(_, path, _)| paths_in(path));
                self.impls.push([paths_in(&item.self_ty), of_trait.unwrap_or_default()]);
            }
            Item::Type(item) => {
                self.defines.insert(item.ident.to_string());
                self.imports.entry(item.ident.to_string()).or_default().extend(paths_in(&item.ty));
            }
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Union(syn::ItemUnion { ident, .. })
            | Item::Trait(syn::ItemTrait { ident, .. })
            | Item::Const(syn::ItemConst { ident, .. })
            | Item::Static(syn::ItemStatic { ident, .. })
            | Item::Macro(syn::ItemMacro { ident: Some(ident), .. })
            | Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. }) => {
                self.defines.extend([ident.to_string()])
            }
            _ => {}
        }
        syn::visit::visit_item(self, item);
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        for name in ["path", "macro_use", "macro_export"] {
            if attribute.path().is_ident(name) {
                self.refusals.push(format!("`#[{name}]`; import by `use`, from a file in its usual place"));
            }
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let mut mentions = Mentions::default();
        mentions.scan(call.tokens.clone(), &[], false);
        if mentions.has_impl {
            self.refusals.push("`impl` inside a macro; write it out".into());
        }
    }
}

impl Mentions {
    /// Collects the mentions in `stream`. It reads tokens, not syntax, so it sees into macros and attributes too.
    fn scan(&mut self, stream: TokenStream, prefix: &[String], in_attribute: bool) {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let is = |index: usize, symbol: char| matches!(tokens.get(index), Some(TokenTree::Punct(punct)) if punct.as_char() == symbol);
        let is_separator = |index: usize| is(index, ':') && is(index + 1, ':');
        let mut path = prefix.to_vec();
        for (index, token) in tokens.iter().enumerate() {
            let before = |steps: usize| index.wrapping_sub(steps);
            if !is(index, ':') && !is_separator(before(2)) {
                path = prefix.to_vec();
            }
            match token {
                TokenTree::Ident(name) => {
                    self.has_impl |= name == "impl";
                    path.push(name.to_string());
                    let is_member = is(before(1), '.') && !is(before(2), '.');
                    if !is_member && !is_separator(index + 1) {
                        self.paths.insert(std::mem::take(&mut path));
                    } else if is(index + 3, '<') {
                        self.paths.insert(path.clone());
                    }
                    let argument = || tokens.get(index + 2).and_then(literal);
                    if ["include", "include_str", "include_bytes"].iter().any(|macro_name| name == macro_name)
                        && is(index + 1, '!')
                    {
                        match argument().filter(|_| name != "include") {
                            Some(file) => self.includes.extend([file]),
                            None => self.generated = true,
                        }
                    } else if name == "feature" && is(index + 1, '=') {
                        self.features.extend(argument());
                    }
                }
                TokenTree::Group(group) => {
                    let prefix = if group.delimiter() == Delimiter::Brace { &path[..] } else { &[] };
                    self.scan(group.stream(), prefix, in_attribute || is(before(1), '#'));
                }
                // serde names functions in strings.
                TokenTree::Literal(_) if in_attribute => {
                    let named = literal(token).and_then(|text| syn::parse_str::<syn::Path>(&text).ok());
                    self.paths.extend(named.iter().flat_map(paths_in));
                }
                _ => {}
            }
        }
    }
}

fn paths_in(syntax: &impl ToTokens) -> BTreeSet<Path> {
    let mut mentions = Mentions::default();
    mentions.scan(syntax.to_token_stream(), &[], false);
    mentions.paths
}

/// The value of a string literal that stands bare or alone in brackets.
fn literal(token: &TokenTree) -> Option<String> {
    let tokens = if let TokenTree::Group(group) = token { group.stream() } else { token.to_token_stream() };
    syn::parse2::<syn::LitStr>(tokens).ok().map(|text| text.value())
}

fn is_test(item: &Item) -> bool {
    let Item::Mod(item) = item else { return false };
    item.attrs.iter().any(|attribute| attribute.meta.to_token_stream().to_string() == "cfg (test)")
}

/// Removes doc comments, which reach the token stream as `#[doc = "…"]` and `#![doc = "…"]`.
fn without_docs(stream: TokenStream) -> TokenStream {
    let mut kept: Vec<TokenTree> = Vec::new();
    for token in stream {
        let TokenTree::Group(group) = &token else {
            kept.push(token);
            continue;
        };
        let is_doc = group.delimiter() == Delimiter::Bracket
            && group.stream().into_iter().take(2).map(|token| token.to_string()).eq(["doc", "="]);
        let opening = [&["#"][..], &["#", "!"]].into_iter().filter(|_| is_doc).find(|marks| {
            kept[kept.len().saturating_sub(marks.len())..].iter().map(ToString::to_string).eq(marks.iter().copied())
        });
        match opening {
            Some(marks) => kept.truncate(kept.len() - marks.len()),
            None => kept.push(proc_macro2::Group::new(group.delimiter(), without_docs(group.stream())).into()),
        }
    }
    kept.into_iter().collect()
}
