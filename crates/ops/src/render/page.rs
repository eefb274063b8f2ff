//! Writes a report as HTML that opens offline, and again as Markdown.

use std::collections::BTreeMap;

use calibo_base::{Error, Result};
use minijinja::{Environment, context, value::Serde};
use pulldown_cmark::{Options, Parser};
use serde::Serialize;

use super::{
    escape,
    section::Section,
    sources::{Graph, Origin, Stage},
    table::markdown_cells,
};

/// The folder of every page but the first.
const FOLDER: &str = "pages";
pub const LINEAGE: &str = "Lineage";

/// A section of a page, with the stage that made it.
#[derive(Serialize)]
pub struct Entry {
    /// The title of the chapter that begins here.
    pub chapter: Option<String>,
    pub section: Section,
    #[serde(flatten)]
    pub origin: Origin,
}

pub struct Sheet {
    pub title: String,
    pub entries: Vec<Entry>,
}

pub struct Report<'a> {
    pub head: Section,
    /// The last one ends with the graph.
    pub sheets: Vec<Sheet>,
    /// The titles of other pages beside the first, by their names without an ending.
    pub links: &'a BTreeMap<String, String>,
    pub graph: Graph,
}

#[derive(Serialize)]
struct Link {
    text: String,
    address: String,
}

/// What stands under a section.
#[derive(Serialize)]
struct Foot {
    /// Its own notes, and the numbers of those that it shares.
    notes: String,
    links: Vec<Link>,
}

/// One page, in one format.
struct View<'a> {
    report: &'a Report<'a>,
    index: usize,
    ending: &'static str,
}

/// A page's name in an address.
pub fn slug(title: &str) -> String {
    let words = title.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty());
    Vec::from_iter(words).join("-").replace('\'', "").to_lowercase()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn encoded(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}

/// An anchor that needs no escaping.
fn anchor(graph: &Graph, stage: &str) -> String {
    format!("stage-{}", graph.stages.keys().take_while(|name| *name != stage).count() + 1)
}

impl Report<'_> {
    /// Each file's name and text.
    pub fn files(&self) -> Result<Vec<(String, String)>> {
        let mut files = Vec::new();
        for index in 0..self.sheets.len() {
            let name = self.name_of_page(index);
            files.push((format!("{name}.html"), View { report: self, index, ending: "html" }.html()?));
            files.push((format!("{name}.md"), View { report: self, index, ending: "md" }.markdown()));
        }
        Ok(files)
    }

    fn name_of_page(&self, index: usize) -> String {
        if index == 0 { "index".to_owned() } else { format!("{FOLDER}/{}", slug(&self.sheets[index].title)) }
    }
}

impl View<'_> {
    fn sheet(&self) -> &Sheet {
        &self.report.sheets[self.index]
    }

    /// The address of a path that starts in `reports/SET/`.
    fn address(&self, path: &str) -> String {
        encoded(&format!("{}{path}", if self.index == 0 { "" } else { "../" }))
    }

    /// The address of a page, by the name of its files without an ending.
    fn address_of_name(&self, name: &str) -> String {
        match (name, self.ending) {
            ("index", "md") => self.address("README.md"),
            (_, ending) => self.address(&format!("{name}.{ending}")),
        }
    }

    fn address_of_page(&self, index: usize) -> String {
        if index == self.index { String::new() } else { self.address_of_name(&self.report.name_of_page(index)) }
    }

    /// The report's pages. This one has no address.
    fn pages(&self) -> Vec<Link> {
        let own =
            |(index, sheet): (usize, &Sheet)| Link { text: sheet.title.clone(), address: self.address_of_page(index) };
        let other =
            |(name, title): (&String, &String)| Link { text: title.clone(), address: self.address_of_name(name) };
        let all =
            Vec::from_iter(self.report.sheets.iter().enumerate().map(own).chain(self.report.links.iter().map(other)));
        if all.len() > 1 { all } else { Vec::new() }
    }

    fn has_graph(&self) -> bool {
        self.index + 1 == self.report.sheets.len()
    }

    /// The notes that several sections have, and that the head lacks.
    fn shared_notes(&self) -> Vec<&String> {
        let all = || self.sheet().entries.iter().flat_map(|entry| &entry.section.notes);
        let mut shared = Vec::new();
        for note in all().filter(|note| !self.report.head.notes.contains(note)) {
            if !shared.contains(&note) && all().filter(|other| *other == note).count() > 1 {
                shared.push(note);
            }
        }
        shared
    }

    fn foot(&self, entry: &Entry, shared: &[&String]) -> Foot {
        let (graph, notes) = (&self.report.graph, &entry.section.notes);
        let own = notes.iter().filter(|note| !shared.contains(note) && !self.report.head.notes.contains(note)).cloned();
        let numbers = (1..).zip(shared).filter(|(_, note)| notes.contains(note)).map(|(number, _)| number.to_string());
        let numbers = Vec::from_iter(numbers);
        let plural = if numbers.len() > 1 { "s" } else { "" };
        let reference = (!numbers.is_empty()).then(|| format!("See note{plural} {}.", numbers.join(", ")));
        let file = |path: &String| {
            let beside = path.strip_prefix("reports/").and_then(|rest| rest.split_once('/'));
            let address = self.address(&beside.map_or_else(|| format!("../../{path}"), |(_, rest)| rest.to_owned()));
            let namesakes = entry.origin.files.iter().filter(|other| file_name(other) == file_name(path)).count();
            Link { text: if namesakes > 1 { path } else { file_name(path) }.to_owned(), address }
        };
        let lineage =
            format!("{}#{}", self.address_of_page(self.report.sheets.len() - 1), anchor(graph, &entry.origin.stage));
        let links = entry.origin.files.iter().filter(|path| !path.starts_with('/')).map(file);
        Foot {
            notes: Vec::from_iter(own.chain(reference)).join(" "),
            links: links.chain([Link { text: "lineage".into(), address: lineage }]).collect(),
        }
    }

    fn html(&self) -> Result<String> {
        let (Report { head, graph, .. }, Sheet { title, entries }) = (self.report, self.sheet());
        let shared = self.shared_notes();
        let prose = |markdown: &String| {
            let mut html = String::new();
            pulldown_cmark::html::push_html(&mut html, Parser::new_ext(markdown, Options::ENABLE_TABLES));
            html
        };
        let parts = |entry| (entry, self.foot(entry, &shared), entry.section.markdown.as_ref().map(prose));
        let entries = Vec::from_iter(entries.iter().map(parts));
        let inputs = |stage: &Stage| {
            let anchored = |name: &String| (name.clone(), graph.stages.contains_key(name).then(|| anchor(graph, name)));
            Vec::from_iter(stage.inputs.iter().map(anchored))
        };
        let stages = Vec::from_iter(graph.stages.values().filter(|_| self.has_graph()).map(|it| (it, inputs(it))));
        let values = context! {
            head => Serde(head), title => title, is_first => self.index == 0, pages => Serde(self.pages()),
            entries => Serde(&entries), shared => Serde(&shared), stages => Serde(&stages),
        };
        // The `.html` in the template's name turns escaping on.
        let page = Environment::new().render_named_str("page.html", include_str!("page.html"), values);
        page.map(|page| page.replace("\r\n", "\n") + "\n")
            .map_err(|cause| Error::failure(format!("cannot make the page: {cause}")))
    }

    /// A figure is shown only if its stage publishes it as SVG.
    fn markdown(&self) -> String {
        let (plain, paragraph) = (escape::markdown, escape::markdown_paragraph);
        let (head, shared) = (&self.report.head, self.shared_notes());
        let spell = |links: &[Link]| {
            let one = |link: &Link| match &*link.address {
                "" => format!("**{}**", plain(&link.text)),
                address => format!("[{}]({address})", plain(&link.text)),
            };
            Vec::from_iter(links.iter().map(one)).join(" · ")
        };
        let mut blocks = vec![format!("# {}", plain(&self.sheet().title)), spell(&self.pages())];
        blocks.extend((self.index == 0).then(|| paragraph(&head.caption)));
        blocks.push(paragraph(&head.notes.join(" ")));
        for entry @ Entry { chapter, section, .. } in &self.sheet().entries {
            blocks.extend(chapter.iter().map(|title| format!("## {}", plain(title))));
            if let Some(prose) = &section.markdown {
                blocks.push(prose.trim_end().to_owned());
                continue;
            }
            let Foot { notes, links } = self.foot(entry, &shared);
            let picture = links.iter().find(|link| link.address.ends_with(".svg"));
            let picture = picture.map(|link| format!("![{}]({})", plain(&section.title), link.address));
            blocks.extend([format!("### {}", plain(&section.title)), paragraph(&section.caption)]);
            blocks.extend(section.table.as_ref().map(|_| markdown_cells(section).trim_end().to_owned()).or(picture));
            blocks.push(format!("{} {}", paragraph(&notes), spell(&links)).trim_start().to_owned());
        }
        let numbered = Vec::from_iter((1..).zip(shared).map(|(number, note)| format!("{number}. {}", paragraph(note))));
        blocks.extend((!numbered.is_empty()).then(|| format!("## Notes\n\n{}", numbered.join("\n"))));
        blocks.extend(self.has_graph().then(|| graph_as_markdown(&self.report.graph)));
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n\n") + "\n"
    }
}

fn graph_as_markdown(graph: &Graph) -> String {
    let plain = escape::markdown;
    let input = |name: &String| match graph.stages.contains_key(name) {
        true => format!("[{}](#{})", plain(name), anchor(graph, name)),
        false => plain(name),
    };
    let row = |stage: &Stage| {
        let software = (!stage.software.is_empty()).then(|| format!("with {}", stage.software.join(", ")));
        let others = stage.files.iter().chain(&software).map(|text| plain(text));
        let sources: Vec<String> = stage.inputs.iter().map(input).chain(others).collect();
        let name = format!("<a id=\"{}\"></a>{}", anchor(graph, &stage.name), plain(&stage.name));
        let pinned = if stage.pinned { ", pinned" } else { "" };
        format!("\n| {name} | {}{pinned} | {} | {} |", plain(&stage.operation), stage.tasks, sources.join(", "))
    };
    let rows: String = graph.stages.values().map(row).collect();
    format!("## The graph\n\n| Stage | Operation | Tasks | From |\n| --- | --- | ---: | --- |{rows}")
}
