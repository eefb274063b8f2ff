//! A table as Markdown and as LaTeX.

use super::{
    escape,
    section::{Column, Section},
};

fn columns(section: &Section) -> &[Column] {
    section.table.as_ref().map_or(&[], |layout| &layout.columns)
}

/// The headings, then each row, with `between` between the escaped cells and `bold` around the best.
fn lines(columns: &[Column], escape: fn(&str) -> String, between: &str, bold: [&str; 2]) -> (String, Vec<String>) {
    let line = |cell: &dyn Fn(&Column) -> String| columns.iter().map(cell).collect::<Vec<_>>().join(between);
    let cell = |column: &Column, row: usize| match escape(&column.cells[row]) {
        text if column.bold.contains(&row) => bold.join(&text),
        text => text,
    };
    let rows = columns.first().map_or(0, |column| column.cells.len());
    (line(&|column| escape(&column.heading)), (0..rows).map(|row| line(&|column| cell(column, row))).collect())
}

pub fn markdown(section: &Section) -> String {
    let [title, caption, notes] =
        [&section.title, &section.caption, &section.notes.join(" ")].map(|text| escape::markdown_paragraph(text));
    format!("# {title}\n\n{caption}\n\n{}\n{notes}\n", markdown_cells(section))
}

pub(super) fn markdown_cells(section: &Section) -> String {
    let (headings, rows) = lines(columns(section), escape::markdown, " | ", ["**", "**"]);
    let alignment: Vec<&str> =
        columns(section).iter().map(|column| if column.numeric { "---:" } else { "---" }).collect();
    [headings, alignment.join(" | ")].into_iter().chain(rows).map(|line| format!("| {line} |\n")).collect()
}

/// The label is `tab:` and then `name`, in the letters that a label can hold.
pub fn latex(section: &Section, name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let label = Vec::from_iter(words).join("-").to_lowercase();
    let (headings, rows) = lines(columns(section), escape::latex, " & ", ["{\\bfseries\\boldmath ", "}"]);
    let align = |column: &Column| match column.cells.iter().any(|cell| cell.chars().count() > 40) {
        _ if column.numeric => "r",
        true => "p{0.3\\linewidth}",
        false => "l",
    };
    let alignment: String = columns(section).iter().map(align).collect();
    let body: String = rows.iter().map(|row| format!("{row} \\\\\n")).collect();
    let caption = escape::latex(&format!("{} {}", section.caption, section.notes.join(" ")));
    format!(
        "% {}\n% Needs \\usepackage{{booktabs}}. With graphicx too, a wide table shrinks to fit.\n\\begin{{table}}\n\\centering\n\\small\n\\caption{{{caption}}}\n\\label{{tab:{label}}}\n\
         \\providecommand{{\\resizebox}}[3]{{#3}}%\n\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n\
         \\begin{{tabular}}{{{alignment}}}\n\\toprule\n{headings} \\\\\n\\midrule\n{body}\\bottomrule\n\\end{{tabular}}}}\n\\end{{table}}\n",
        escape::latex(&section.title)
    )
}
