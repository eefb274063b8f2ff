//! The analysis that `build.rs` runs, on a small crate and on calibo's own source.

use std::{collections::BTreeMap, ops::Range};

use calibo_fingerprint::{Graph, Module, Package, Unit};
use proc_macro2::{TokenStream, TokenTree};
use rand::{SeedableRng, seq::IndexedRandom};

use crate::support::{Files, Output, Project, TOY, files, repository};

const CRATE: [(&str, &str); 16] = [
    (
        "Cargo.toml",
        "[package]\nname = 'small'\n[dependencies]\nfast-maths = { version = '1', features = ['a'] }\nother = '1'\n",
    ),
    (
        "Cargo.lock",
        "package = [{ name = 'small', dependencies = ['fast-maths', 'other'] }, { name = 'other', version = '1.0.0' },\n\
         { name = 'fast-maths', version = '1.0.1', dependencies = ['deep 2.0.0'] }, { name = 'deep', version = '2.0.0', checksum = 'aa' },\n\
         { name = 'deep', version = '3.0.0' }]",
    ),
    (
        "src/lib.rs",
        "mod forest; mod gp; mod numeric; mod page; mod registry; mod shape; mod shape_area; mod traits; mod numbers;",
    ),
    ("src/registry.rs", "use crate::{forest::Forest, gp::Gp};\npub fn all() -> (Forest, Gp) { both() }"),
    (
        "src/forest.rs",
        "//! Trees.\nuse crate::numeric::{self as n, twice};\n/// Doc.\npub struct Forest;\nfn f(s: super::shape::Shape) { twice!(n::kernel(1)); s.area(); }\n\
         #[cfg(test)]\nmod tests { use super::*; fn t() { crate::gp::Gp; } }",
    ),
    (
        "src/gp.rs",
        "use crate::traits::Double;\n#[serde(default = \"crate::numeric::start\")]\npub struct Gp;\nfn g() { fast_maths::exp(2.double()); }",
    ),
    (
        "src/page.rs",
        "fn page() -> &'static str { if cfg!(feature = \"dark\") { \"\" } else { include_str!(\"page.html\") } }",
    ),
    ("src/page.html", "<p>\n"),
    (
        "src/numeric/mod.rs",
        "mod constants; mod fast; mod macros; mod slow;\npub use fast::kernel; pub use slow::start; pub(crate) use macros::twice;",
    ),
    ("src/numeric/fast.rs", "pub fn kernel(x: u8) -> u8 { x + super::constants::STEP }"),
    ("src/numeric/slow.rs", "pub fn kernel(x: u8) -> u8 { x }\npub fn start() -> u8 { 4 }"),
    ("src/numeric/constants.rs", "pub const STEP: u8 = 1;"),
    ("src/numeric/macros.rs", "macro_rules! twice { ($x:expr) => { $x * 2 } }\npub(crate) use twice;"),
    ("src/shape.rs", "pub struct Shape;"),
    ("src/shape_area.rs", "use crate::shape::Shape as S;\nimpl S { pub fn area(&self) -> u8 { 5 } }"),
    ("src/traits.rs", "pub trait Double { fn double(self) -> u8; }"),
];

fn small_crate() -> Project {
    let project = Project::holding(&Files::from(CRATE.map(|(path, text)| (path.to_owned(), text.into()))));
    project.write("src/numbers.rs", "impl crate::traits::Double for u8 { fn double(self) -> u8 { self * 2 } }");
    project
}

fn graph_of(project: &Project, features: &[&str]) -> Graph {
    Graph::link(&[Package::read(&project.path(""), features).unwrap()], Some(&project.path("Cargo.lock"))).unwrap()
}

fn closure(graph: &Graph, module: &str) -> BTreeMap<String, String> {
    let mut pending: Vec<(&String, &Unit)> = graph
        .units
        .iter()
        .filter(|(_, unit)| unit.module.as_ref().is_some_and(|path| path.split_once("::").unwrap().1 == module))
        .collect();
    let mut reached = BTreeMap::new();
    assert_eq!(pending.len(), 1, "{module}");
    while let Some((name, unit)) = pending.pop() {
        if reached.insert(name.clone(), unit.digest.clone()).is_none() {
            pending.extend(unit.edges.iter().map(|edge| graph.units.get_key_value(edge).unwrap()));
        }
    }
    reached
}

fn changed(before: &Graph, after: &Graph) -> String {
    ["forest", "gp", "page"]
        .into_iter()
        .filter(|module| closure(before, module) != closure(after, module))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn an_edit_reaches_exactly_the_modules_that_use_it() {
    for (file, old, new, expected) in [
        ("src/forest.rs", "kernel(1)", "kernel(2)", "forest"),
        ("src/numeric/fast.rs", "x +", "x -", "forest"),
        ("src/numeric/constants.rs", "1", "2", "forest"),
        ("src/numeric/macros.rs", "* 2", "* 3", "forest"),
        ("src/numeric/mod.rs", "fast::kernel", "slow::kernel", "forest"),
        ("src/shape_area.rs", "5", "6", "forest"),
        ("src/numeric/slow.rs", "4", "5", "gp"),
        ("src/numbers.rs", "* 2", "* 3", "gp"),
        ("Cargo.lock", "1.0.1", "1.0.2", "gp"),
        ("Cargo.lock", "'aa'", "'bb'", "gp"),
        ("Cargo.toml", "['a']", "['a', 'b']", "gp"),
        ("src/page.html", "<p>", "<b>", "page"),
        ("Cargo.lock", "1.0.0", "1.5.0", ""),
        ("Cargo.lock", "3.0.0", "3.1.0", ""),
        ("src/registry.rs", "(Forest, Gp)", "(Forest, Gp, crate::shape::Shape)", ""),
        ("src/numeric/mod.rs", "pub use slow::start;", "pub use slow::start; pub use constants::STEP;", ""),
        ("src/forest.rs", "//! Trees.", "//! Woods.\n\n// A comment.\n/* Another. */", ""),
        ("src/forest.rs", "/// Doc.", "/** Other words. */", ""),
        ("src/forest.rs", "fn t()", "fn u()", ""),
    ] {
        let project = small_crate();
        let before = graph_of(&project, &[]);
        project.edit(file, old, new);
        let after = graph_of(&project, &[]);
        assert_eq!(changed(&before, &after), expected, "{file}: {new}");
        assert!(file == "Cargo.lock" || before.sources != after.sources);
    }
}

#[test]
fn features_count_and_line_ends_do_not() {
    let project = small_crate();
    let plain = graph_of(&project, &[]);
    assert_eq!(changed(&plain, &graph_of(&project, &["dark"])), "page");
    CRATE.iter().for_each(|(path, text)| project.write(path, text.replace('\n', "\r\n")));
    assert_eq!(changed(&plain, &graph_of(&project, &[])), "");
}

#[test]
fn the_arguments_of_every_call_count_even_if_it_looks_like_an_error() {
    let code = "fn g(n: u8) { Error::input(format!(\"one {n}\")).hint(two).context(three); scorer.expect(four);\n\
                require(\"n\", n > 5, \"five\") }";
    for word in ["one", "two", "three", "four", "five"] {
        let project = small_crate();
        project.write("src/gp.rs", code);
        let before = graph_of(&project, &[]);
        project.edit("src/gp.rs", word, "other");
        assert_eq!(changed(&before, &graph_of(&project, &[])), "gp", "{word}");
    }
}

/// For each token in `stream`, where it stands in `text`, and another token of its kind.
fn mutations(text: &str, stream: TokenStream) -> Vec<(Range<usize>, String)> {
    let mutate = |token: TokenTree| {
        let (place, old) = (token.span().byte_range(), token.to_string());
        // The tokens of a doc comment all claim the whole comment as their place.
        if ["///", "//!"].iter().any(|mark| text[place.start..].starts_with(mark)) {
            return Vec::new();
        }
        let new = match token {
            TokenTree::Group(group) => return mutations(text, group.stream()),
            TokenTree::Ident(_) => format!("{old}x"),
            TokenTree::Literal(_) if old.starts_with(char::is_numeric) => format!("1{old}"),
            TokenTree::Literal(_) => "\"mutated\"".to_owned(),
            TokenTree::Punct(_) => if "+-*/<>&|".contains(&old) { "%" } else { "" }.to_owned(),
        };
        vec![(place, new)]
    };
    stream.into_iter().flat_map(mutate).collect()
}

#[test]
fn every_token_of_the_real_source_moves_its_files_digest() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(33);
    let mut checked = 0;
    for (path, bytes) in files(&repository(""), &["crates"]).into_iter().filter(|(path, _)| path.ends_with(".rs")) {
        let text = String::from_utf8(bytes).unwrap();
        let digest = Module::parse(&text).unwrap().digest;
        let tests = text.find("\n#[cfg(test)]\nmod ").unwrap_or(text.len());
        let mut all = mutations(&text, text.parse().unwrap());
        all.retain(|(place, _)| place.start < tests);
        for (place, new) in all.sample(&mut random, 12) {
            let mutated = [&text[..place.start], new, &text[place.end..]].concat();
            // What does not parse does not build either.
            let Ok(module) = Module::parse(&mutated) else { continue };
            assert_ne!(module.digest, digest, "{path}: `{new}` for `{}` at byte {place:?}", &text[place.clone()]);
            checked += 1;
        }
    }
    assert!(checked > 1500, "{checked}");
}

#[test]
fn a_lock_file_that_cannot_be_this_builds_fails_it() {
    let project = small_crate();
    let packages = [Package::read(&project.path(""), &[]).unwrap()];
    project.edit("Cargo.lock", "'small'", "'large'");
    for (file, words) in [("Cargo.lock", "does not list `small`"), ("absent.lock", "No such file")] {
        let message = Graph::link(&packages, Some(&project.path(file))).err().unwrap().to_string();
        assert!(message.contains(file) && message.contains(words), "{message}");
    }
}

/// The two things that `build.rs` and `src/fingerprints.rs` rely on cargo for, in a workspace of the same shape.
#[test]
fn only_a_workspaces_build_claims_its_lock_file_and_a_type_knows_the_versions_beneath_it() {
    let project = Project::toy("");
    let own = "[features]\nclaim = []\n[workspace]\nmembers = ['checkout']\ndefault-members = ['.', 'checkout']\n[dependencies]\nnear.path = 'near'";
    for (folder, name, more) in [
        (".", "top", own),
        ("checkout", "checkout", "[dependencies]\ntop = { path = '..', features = ['claim'] }"),
        ("near", "near", "[dependencies]\nfar.path = '../far'"),
        ("far", "far", ""),
    ] {
        let manifest = format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2024'\n{more}");
        project.write(&format!("{folder}/Cargo.toml"), manifest);
        project.write(&format!("{folder}/src/lib.rs"), "pub struct Mark;");
    }
    let print = r#"print!("{} {:?}", cfg!(feature = "claim"), std::any::TypeId::of::<top::Mark>())"#;
    project.write("src/main.rs", format!("fn main() {{ {print} }}"));
    let run = |program: &str, arguments: &str| {
        let mut command = project.command(program);
        command.args(arguments.split(' ')).env("CARGO_TARGET_DIR", project.path("target"));
        Output::of(command.spawn().unwrap()).exits(0).stdout
    };
    let first = run(env!("CARGO"), "run --offline");
    run(env!("CARGO"), "install --offline --debug --path . --root .");
    assert!(first.starts_with("true") && run(project.path("bin/top").to_str().unwrap(), "").starts_with("false"));

    project.edit("far/Cargo.toml", "1.0.0", "1.0.1");
    assert_ne!(run(env!("CARGO"), "run --offline"), first);
    project.edit("far/Cargo.toml", "1.0.1", "1.0.0");
    assert_eq!(run(env!("CARGO"), "run --offline"), first);
}

#[test]
fn this_build_knows_its_lock_file() {
    let said = Project::toy(TOY).ok("status").stderr;
    assert!(!said.contains("own-lock-file"), "{said}");
}

#[test]
fn what_cannot_be_followed_fails_the_build() {
    for (code, words) in [
        ("use crate::numeric::*;", "the glob import `crate::numeric::*`"),
        ("fn f() { use super::*; }", "the glob import"),
        ("mod inner { fn f() {} }", "the inline module"),
        ("#[macro_export] macro_rules! m { () => {} }", "macro_export"),
        ("macro_rules! m { ($t:ty) => { impl $t {} } }", "`impl` inside a macro"),
        ("const T: &str = include_str!(concat!(\"a\", \"b\"));", "a computed name"),
        ("include!(\"shape.rs\");", "`include!`"),
    ] {
        let project = small_crate();
        project.write("src/gp.rs", code);
        let message = Package::read(&project.path(""), &[]).err().unwrap().to_string();
        assert!(message.starts_with("crates/small/src/gp.rs uses") && message.contains(words), "{message}");
    }
}

#[test]
fn calibos_own_parts_stay_apart() {
    let read = |name: &str| Package::read(&repository("crates").join(name), &[]).unwrap();
    let packages = ["base", "core", "engine", "grids", "ops", "sheet", "table"].map(read);
    let graph = Graph::link(&packages, Some(&repository("Cargo.lock"))).unwrap();
    let reaches = |module: &str, part: &str| closure(&graph, module).keys().any(|name| name.contains(part));
    for part in
        ["forest/", "gp/", "network/", "registry", "acquisition/ei", "render/", "scheduler", "store/", "crate polars"]
    {
        assert!(!reaches("study::bo", part), "{part}");
    }
    for part in ["scaled.rs", "wrapper.rs", "error.rs", "crate schemars", "crate strsim"] {
        assert!(
            ["study::bo", "surrogate::gp::fit", "acquisition::ei"].iter().all(|module| !reaches(module, part)),
            "{part}"
        );
    }
    assert!(reaches("surrogate::forest::search", "forest/grow.rs") && !reaches("surrogate::gp::fit", "forest/"));
    assert!(
        reaches("surrogate::bnn", "numeric/simd.rs")
            && reaches("surrogate::gp::fit", "crate basin")
            && reaches("report::page", "page.html")
    );
    assert!(
        reaches("report::table", "render/table.rs")
            && !reaches("tables::ols", "render/")
            && reaches("tables::ols", "feature lapack")
    );
    assert!(reaches("image_grid", "neural/winograd.rs") && reaches("image_grid", "numeric/adam.rs"));
    assert!(reaches("svm_grid", "crate linfa_svm") && !reaches("svm_grid", "neural/"));
    assert!(reaches("study::bo", "core/src/search/pool.rs") && reaches("study::bo", "engine/src/operation.rs"));
}

#[test]
fn no_file_of_the_engine_imports_in_a_circle() {
    let packages = ["base", "engine"].map(|name| Package::read(&repository("crates").join(name), &[]).unwrap());
    let graph = Graph::link(&packages, Some(&repository("Cargo.lock"))).unwrap();
    let mut left = BTreeMap::from_iter(graph.units.iter().filter(|(name, _)| name.starts_with("crates/engine/")));
    // Peel off the files that use none of the others. What stays lies on a circle, or uses one.
    while let Some(leaf) =
        left.keys().copied().find(|name| left[name].edges.iter().all(|it| it == *name || !left.contains_key(it)))
    {
        left.remove(leaf);
    }
    assert_eq!(Vec::from_iter(left.into_keys()), Vec::<&String>::new());
}
