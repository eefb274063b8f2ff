//! Writes the report as one HTML file, and again as Markdown.

use calibo_base::{Error, Result};
use minijinja::{Environment, context, value::Serde};
use serde::Serialize;

use super::{
    escape,
    section::Section,
    sources::{Graph, Stage},
    table::markdown_cells,
};

/// A section of the page, with the stage that made it.
#[derive(Serialize)]
pub struct Entry {
    /// The title of the chapter that begins here.
    pub chapter: Option<String>,
    pub section: Section,
    pub stage: String,
}

#[derive(Serialize)]
struct Link {
    text: String,
    address: String,
}

/// A relative link from a page in `reports/SET/` to a path in the project.
fn link(path: &str) -> Link {
    let spell = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    let beside = path.strip_prefix("reports/").and_then(|rest| rest.split_once('/')).map(|(_, rest)| rest.to_owned());
    let address = beside.unwrap_or_else(|| format!("../../{path}")).bytes().map(spell).collect();
    Link { text: path.rsplit('/').next().unwrap_or(path).to_owned(), address }
}

fn links(entry: &Entry, graph: &Graph) -> Vec<Link> {
    let files = [graph.data(&entry.stage), graph.renderings(&entry.stage)].concat();
    files.into_iter().filter(|path| !path.starts_with('/')).map(|path| link(path)).collect()
}

/// An anchor that needs no escaping.
fn anchor(graph: &Graph, stage: &str) -> String {
    format!("stage-{}", graph.stages.keys().take_while(|name| *name != stage).count() + 1)
}

pub fn html(head: &Section, entries: &[Entry], graph: &Graph) -> Result<String> {
    let sources: Vec<_> = entries.iter().map(|entry| (links(entry, graph), anchor(graph, &entry.stage))).collect();
    let inputs = |stage: &Stage| {
        stage
            .inputs
            .iter()
            .map(|name| (name.clone(), graph.stages.contains_key(name).then(|| anchor(graph, name))))
            .collect::<Vec<_>>()
    };
    let stages: Vec<_> = graph.stages.values().map(|stage| (stage, inputs(stage))).collect();
    // The `.html` in the template's name turns escaping on.
    let page = Environment::new().render_named_str(
        "page.html",
        include_str!("page.html"),
        context! { head => Serde(head), entries => Serde(entries), sources => Serde(&sources), stages => Serde(&stages) },
    );
    page.map(|page| page.replace("\r\n", "\n") + "\n")
        .map_err(|cause| Error::failure(format!("cannot make the page: {cause}")))
}

/// Writes the report as Markdown. A figure is shown only if its stage publishes it as SVG.
pub fn markdown(head: &Section, entries: &[Entry], graph: &Graph) -> String {
    let plain = |text: &str| escape::markdown(text);
    let paragraph = escape::markdown_paragraph;
    let mut blocks =
        vec![format!("# {}", plain(&head.title)), paragraph(&head.caption), paragraph(&head.notes.join(" "))];
    for entry @ Entry { chapter, section, stage } in entries {
        let links = links(entry, graph);
        let picture = links
            .iter()
            .find(|link| link.address.ends_with(".svg"))
            .map(|link| format!("![{}]({})", plain(&section.title), link.address));
        let links: String = links.iter().map(|link| format!("[{}]({}) · ", plain(&link.text), link.address)).collect();
        blocks.extend(chapter.iter().map(|title| format!("## {}", plain(title))));
        blocks.extend([format!("### {}", plain(&section.title)), paragraph(&section.caption)]);
        blocks.extend(section.table.as_ref().map(|_| markdown_cells(section).trim_end().to_owned()).or(picture));
        blocks.push(
            format!("{} {links}[lineage](#{})", paragraph(&section.notes.join(" ")), anchor(graph, stage))
                .trim_start()
                .to_owned(),
        );
    }
    let row = |stage: &Stage| {
        let input = |name: &String| {
            if graph.stages.contains_key(name) {
                format!("[{}](#{})", plain(name), anchor(graph, name))
            } else {
                plain(name)
            }
        };
        let software = (!stage.software.is_empty()).then(|| format!("with {}", stage.software.join(", ")));
        let others = stage.files.iter().chain(&software).map(|text| plain(text));
        let sources: Vec<String> = stage.inputs.iter().map(input).chain(others).collect();
        let name = format!("<a id=\"{}\"></a>{}", anchor(graph, &stage.name), plain(&stage.name));
        let pinned = if stage.pinned { ", pinned" } else { "" };
        format!("\n| {name} | {}{pinned} | {} | {} |", plain(&stage.operation), stage.tasks, sources.join(", "))
    };
    blocks.push("## The graph".into());
    blocks.push(format!(
        "| Stage | Operation | Tasks | From |\n| --- | --- | ---: | --- |{}",
        graph.stages.values().map(row).collect::<String>()
    ));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}
