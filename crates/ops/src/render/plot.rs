//! Lines, dots and intervals from the columns of a table.

use calibo_base::{
    Error, Result,
    settings::within,
    table::{
        Table,
        filter::{Filter, groups},
    },
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    chart::{Axis, BLUE, Chart, FONT_SIZE, GREEN, GREY, INK, Mark, ORANGE, PURPLE, Panel, SKY, VERMILION, WIDTH},
    names::readable,
};

const MAX_PANELS: usize = 60;
const LETTER: f64 = 6.3;

/// What a figure shows.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plot {
    panels: Vec<View>,
    /// How many panels stand side by side. The default is up to three.
    per_row: Option<usize>,
    /// Whether each entry of `panels` fills one row, however many panels its `each` makes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    row_each: bool,
    /// The width in inches. The default is 7.
    #[serde(skip_serializing_if = "Option::is_none")]
    width: Option<f64>,
    /// The size of the text in points. The default is about 7.5.
    #[serde(skip_serializing_if = "Option::is_none")]
    font_size: Option<f64>,
    /// The column whose values are told apart by colour, marker and dashes.
    series: Option<String>,
    /// The order and look of the series. Values that are not listed come last, in the remaining colours.
    #[serde(default)]
    legend: Vec<Series>,
}

/// A panel, or one for each value of a column.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct View {
    /// The panel's title. With `each`, that column's value is appended to it.
    title: String,
    #[serde(rename = "where")]
    only: Filter,
    /// Rows to leave out.
    except: Option<Filter>,
    each: Option<String>,
    /// A value of `each` whose rows have no panel of their own, and are drawn in all the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    in_each: Option<String>,
    /// The order and the titles of the panels of `each`, where values that are not listed come last. With `rows`, they
    /// also label the rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    levels: Vec<Level>,
    /// Whether the panels of `each` have scales of their own.
    free: bool,
    x: Scale,
    y: Scale,
    /// The columns with the two ends of a band or a bar.
    range: Option<[String; 2]>,
    style: Style,
    /// Whether `y` is a column of names, each with a row, and `range` lies along `x`.
    rows: bool,
    /// Whether the line y = x is drawn, on axes that span the same values.
    diagonal: bool,
    /// The column of a short text to write beside each point.
    #[serde(skip_serializing_if = "Option::is_none")]
    tags: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Level {
    of: String,
    label: String,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Scale {
    column: String,
    label: String,
    log: bool,
    /// Smaller values are drawn here, so that a log axis can show zeros.
    floor: Option<f64>,
    /// Whether only whole numbers get ticks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    whole: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Style {
    #[default]
    Line,
    Dashed,
    Dots,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Series {
    of: String,
    label: Option<String>,
    colour: Colour,
    /// The style of this series. The default is the panel's style.
    style: Option<Style>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Colour {
    Blue,
    Vermilion,
    Green,
    Orange,
    Purple,
    Sky,
    Black,
    Grey,
}

const PALETTE: [(Colour, &str); 8] = [
    (Colour::Blue, BLUE),
    (Colour::Vermilion, VERMILION),
    (Colour::Green, GREEN),
    (Colour::Orange, ORANGE),
    (Colour::Purple, PURPLE),
    (Colour::Sky, SKY),
    (Colour::Black, INK),
    (Colour::Grey, GREY),
];

impl Series {
    fn colour(&self) -> &'static str {
        PALETTE[self.colour as usize].1
    }

    fn mark(&self, view: &View, legend: &[Series]) -> Mark {
        let lines = legend.iter().filter(|series| series.style.unwrap_or(view.style) == Style::Line);
        match self.style.unwrap_or(view.style) {
            Style::Line if lines.count() > 1 => Mark::Series(self.colour()),
            Style::Line => Mark::Line(self.colour()),
            Style::Dashed => Mark::Dashed(self.colour()),
            Style::Dots => Mark::Dots(self.colour()),
        }
    }
}

impl Scale {
    fn values(&self, table: &Table, column: &str) -> Result<Vec<f64>> {
        let floor = self.floor.unwrap_or(f64::NEG_INFINITY);
        Ok(table.column(column)?.numbers().into_iter().map(|value| if value < floor { floor } else { value }).collect())
    }

    /// An axis that spans this scale's column and the `others`.
    fn axis<'a>(&'a self, table: &Table, others: impl IntoIterator<Item = &'a String>) -> Result<Axis> {
        let columns = [&self.column].into_iter().chain(others);
        let values = columns.map(|column| self.values(table, column)).collect::<Result<Vec<_>>>()?.concat();
        let mut axis = if self.log { Axis::log(values, &self.label) } else { Axis::around(values, &self.label) };
        axis.ticks.retain(|(tick, _)| !self.whole || tick.fract() == 0.0);
        Ok(axis)
    }
}

/// One panel of a view, with the rows that it shows.
struct Facet<'a> {
    view: &'a View,
    title: String,
    rows: Table,
    x: Axis,
    y: Axis,
}

impl View {
    fn facets(&self, table: &Table, legend: &[Series]) -> Result<Vec<Facet<'_>>> {
        let left_out = self.except.as_ref().map(|except| except.rows(table)).transpose()?.unwrap_or_default();
        let mut shown = self.only.rows(table)?;
        shown.retain(|row| left_out.binary_search(row).is_err());
        let all = table.select(&shown);
        let values = self.each.as_ref().map_or_else(|| Ok(vec![String::new(); all.rows()]), |each| all.texts(each))?;
        let level = |members: &Vec<usize>| self.levels.iter().position(|level| level.of == values[members[0]]);
        let mut parts = groups(&all, self.each.as_slice())?;
        parts.sort_by_key(|members| level(members).unwrap_or(usize::MAX));
        if let Some(shared) = parts.iter().position(|members| Some(&values[members[0]]) == self.in_each.as_ref())
            && parts.len() > 1
        {
            let shared = parts.remove(shared);
            parts.iter_mut().for_each(|members| members.extend(&shared));
        }
        if parts.is_empty() || parts.len() > MAX_PANELS {
            return Err(Error::input(format!("a panel must have rows, and `each` at most {MAX_PANELS} values")));
        }
        let facet = |members: &Vec<usize>| {
            let rows = all.select(members);
            let scaled = if self.free { &rows } else { &all };
            let (x, y) = match self.rows {
                true => (self.x.axis(scaled, self.range.iter().flatten())?, self.names(&rows)?),
                false if self.diagonal => {
                    let both = self.range.iter().flatten().chain([&self.x.column, &self.y.column]);
                    (self.x.axis(scaled, both.clone())?, self.y.axis(scaled, both)?)
                }
                false => (self.x.axis(scaled, [])?, self.y.axis(scaled, self.range.iter().flatten())?),
            };
            let value = &values[members[0]];
            let in_legend = || legend.iter().find(|series| series.of == *value)?.label.as_ref();
            let label = level(members).map(|level| &self.levels[level].label).or_else(in_legend);
            Ok(Facet {
                view: self,
                title: format!("{}{}", self.title, label.map_or(readable(value), String::as_str)),
                rows,
                x,
                y,
            })
        };
        parts.iter().map(facet).collect()
    }

    fn row_labels(&self, rows: &Table) -> Result<Vec<String>> {
        let label =
            |name: String| self.levels.iter().find(|level| level.of == name).map_or(name, |it| it.label.clone());
        Ok(rows.texts(&self.y.column)?.into_iter().map(label).collect())
    }

    /// An axis with a tick for each name, the first on top.
    fn names(&self, rows: &Table) -> Result<Axis> {
        let names = self.row_labels(rows)?;
        let firsts = groups(rows, std::slice::from_ref(&self.y.column))?;
        let ticks = firsts.iter().enumerate().map(|(place, rows)| (place as f64, names[rows[0]].clone())).collect();
        Ok(Axis { ticks, ..Axis::linear(firsts.len() as f64 - 0.4, -0.6, &[], "") })
    }
}

impl Facet<'_> {
    /// `offset` moves a series off the middle of a named row, so that intervals don't hide each other.
    fn draw(&self, panel: &mut Panel, rows: &Table, series: &Series, mark: Mark, offset: f64) -> Result<()> {
        let view = self.view;
        let x = view.x.values(rows, &view.x.column)?;
        let place = |name: &String| {
            self.y.ticks.iter().find(|(_, other)| other == name).map_or(f64::NAN, |(at, _)| at + offset)
        };
        let y = if view.rows {
            view.row_labels(rows)?.iter().map(place).collect()
        } else {
            view.y.values(rows, &view.y.column)?
        };
        let shown = || (0..x.len()).filter(|&row| x[row].is_finite() && y[row].is_finite());
        if let Some([low, high]) = &view.range {
            let scale = if view.rows { &view.x } else { &view.y };
            let (low, high) = (scale.values(rows, low)?, scale.values(rows, high)?);
            let ends =
                |row: usize| [low[row], high[row]].map(|end| if view.rows { (end, y[row]) } else { (x[row], end) });
            let ends: Vec<_> = shown().filter(|&row| (low[row] + high[row]).is_finite()).map(ends).collect();
            if let Mark::Dots(colour) = mark {
                ends.iter().for_each(|&ends| panel.draw(Mark::Line(colour), ends));
            } else if !ends.is_empty() {
                panel.draw(
                    Mark::Band(series.colour()),
                    ends.iter().map(|ends| ends[0]).chain(ends.iter().rev().map(|ends| ends[1])),
                );
            }
        }
        panel.draw(mark, shown().map(|row| (x[row], y[row])));
        if let Some(tags) = view.tags.as_ref().map(|column| rows.texts(column)).transpose()? {
            shown().filter(|&row| !tags[row].is_empty()).for_each(|row| panel.tag((x[row], y[row]), &tags[row]));
        }
        Ok(())
    }
}

impl Plot {
    /// Draws `table` as SVG. `description` is the text for screen readers.
    pub fn draw(&self, table: &Table, description: &str) -> Result<String> {
        let facets = self.panels.iter().map(|view| view.facets(table, &self.legend)).collect::<Result<Vec<_>>>()?;
        let longest = facets.iter().map(Vec::len).max().filter(|_| self.row_each);
        let facets: Vec<Facet> = facets.into_iter().flatten().collect();
        let Some(first) = facets.first() else { return Err(Error::input("a plot needs a panel")) };
        let legend = self.whole_legend(&facets)?;
        let per_row = longest.or(self.per_row).unwrap_or(3).clamp(1, facets.len().min(6));
        let mut chart = self.blank()?;
        let pitch = chart.width / per_row as f64;
        if pitch < 100.0 {
            return Err(Error::input("the panels are too narrow for their text")
                .hint("raise `width`, or lower `font_size` or `per_row`"));
        }
        let height = |facet: &Facet| {
            if facet.view.rows {
                (10.0 + 4.0 * legend.len() as f64) * facet.y.ticks.len() as f64 + 6.0
            } else {
                (0.66 * pitch).clamp(140.0, 270.0)
            }
        };
        let mut top = 0.0;
        for facets in facets.chunks(per_row) {
            let view = facets[0].view;
            let shares_y = !view.free && !view.rows && facets.iter().all(|facet| std::ptr::eq(facet.view, view));
            for (column, facet) in facets.iter().enumerate() {
                let widest = facet.y.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
                let margin = (if facet.view.rows { 12.0 } else { 26.0 } + 6.5 * widest as f64).min(0.6 * pitch);
                let step = if shares_y { (chart.width - margin) / per_row as f64 } else { pitch };
                let width = if shares_y { step } else { pitch - margin };
                let frame = [step * column as f64 + margin, top + 22.0, width - 14.0, height(facet)];
                let y = if shares_y && column > 0 { facet.y.bare() } else { facet.y.clone() };
                let mut panel = Panel::new(frame, facet.x.clone(), y);
                if facet.view.diagonal {
                    panel.draw(Mark::Dashed(GREY), [facet.x.from, facet.x.to].map(|end| (end, end)));
                }
                let names = self.series_of(&facet.rows)?;
                for (rank, series) in legend.iter().enumerate() {
                    let members: Vec<usize> = (0..names.len()).filter(|&row| names[row] == series.of).collect();
                    let offset = 0.7 * ((rank as f64 + 0.5) / legend.len() as f64 - 0.5);
                    if !members.is_empty() {
                        facet.draw(
                            &mut panel,
                            &facet.rows.select(&members),
                            series,
                            series.mark(facet.view, &legend),
                            offset,
                        )?;
                    }
                }
                chart.text((frame[0] + frame[2] / 2.0, top + 15.0), "middle", &facet.title);
                chart.add(panel);
            }
            top += 58.0 + facets.iter().map(height).fold(0.0, f64::max);
        }
        let mut left = 40.0;
        for series in legend.iter().filter(|_| self.series.is_some()) {
            let label = series.label.as_deref().unwrap_or(readable(&series.of));
            let width = 40.0 + LETTER * label.chars().count() as f64;
            if left + width > chart.width && left > 40.0 {
                (left, top) = (40.0, top + 16.0);
            }
            chart.key((left, top + 14.0), series.mark(first.view, &legend), label);
            left += width;
        }
        chart.height = top + if self.series.is_some() { 24.0 } else { 0.0 };
        Ok(chart.svg(description))
    }

    /// The layout is in units of the font's size, so larger text leaves fewer units across the same width.
    fn blank(&self) -> Result<Chart> {
        self.width.iter().try_for_each(|&inches| within("width", inches, 1.5..=30.0))?;
        self.font_size.iter().try_for_each(|&points| within("font_size", points, 4.0..=30.0))?;
        let mut chart = Chart::new(0.0);
        chart.scale = self.font_size.map_or(1.0, |points| points / 0.72 / FONT_SIZE);
        chart.width = self.width.map_or(WIDTH, |inches| 100.0 * inches) / chart.scale;
        Ok(chart)
    }

    fn series_of(&self, rows: &Table) -> Result<Vec<String>> {
        self.series.as_ref().map_or_else(|| Ok(vec![String::new(); rows.rows()]), |column| rows.texts(column))
    }

    /// The series that occur in the data. Unlisted ones first take the colours that the legend does not use, and then
    /// those of its absent series.
    fn whole_legend(&self, facets: &[Facet]) -> Result<Vec<Series>> {
        let names = facets.iter().map(|facet| self.series_of(&facet.rows)).collect::<Result<Vec<_>>>()?.concat();
        let mut legend: Vec<Series> = self.legend.iter().filter(|series| names.contains(&series.of)).cloned().collect();
        let colours = PALETTE.map(|(colour, _)| colour);
        let unused = colours.into_iter().filter(|&colour| self.legend.iter().all(|series| series.colour != colour));
        let is_spare = |colour: &Colour| {
            self.legend.iter().any(|series| series.colour == *colour)
                && legend.iter().all(|series| series.colour != *colour)
        };
        let spare = Vec::from_iter(colours.into_iter().filter(is_spare));
        let mut colours = unused.chain(spare).chain(colours.into_iter().cycle());
        for of in names {
            if legend.iter().all(|series| series.of != of) && legend.len() < MAX_PANELS {
                legend.extend(colours.next().map(|colour| Series { of, label: None, colour, style: None }));
            }
        }
        Ok(legend)
    }
}
