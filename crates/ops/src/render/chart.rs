//! Panels with axes, drawn as SVG.

use super::escape;

/// These colours come from the colour-blind-safe palette of Okabe and Ito (2008).
pub const BLUE: &str = "#0072b2";
pub const VERMILION: &str = "#d55e00";
pub const GREEN: &str = "#009e73";
pub const ORANGE: &str = "#e69f00";
pub const PURPLE: &str = "#cc79a7";
pub const SKY: &str = "#56b4e9";
pub const INK: &str = "#1a1a1a";
pub const GREY: &str = "#999999";

pub const WIDTH: f64 = 700.0;
/// The size of all text, in the chart's units.
pub const FONT_SIZE: f64 = 10.5;

/// Each colour has a marker and a dash pattern of its own, so that series stay apart in greyscale. A marker is a path
/// that starts from its centre.
const LOOKS: [(&str, &str, &str); 8] = [
    (BLUE, CIRCLE, "none"),
    (VERMILION, "m-2.2 -2.2h4.4v4.4h-4.4z", "6 2"),
    (GREEN, "m0 -3.2l3 5.2h-6z", "1.5 1.5"),
    (ORANGE, "m0 -3.2l3.2 3.2l-3.2 3.2l-3.2 -3.2z", "6 2 1.5 2"),
    (PURPLE, "m0 3.2l3 -5.2h-6z", "10 2.5"),
    (SKY, "m-1 -3h2v2h2v2h-2v2h-2v-2h-2v-2h2z", "3 2"),
    (INK, "m0 -1.2l2 -2l1.2 1.2l-2 2l2 2l-1.2 1.2l-2 -2l-2 2l-1.2 -1.2l2 -2l-2 -2l1.2 -1.2z", "none"),
    (GREY, CIRCLE, "1.5 3"),
];
const CIRCLE: &str = "m-2.4 0a2.4 2.4 0 1 0 4.8 0a2.4 2.4 0 1 0 -4.8 0z";
/// How many markers a line of a series has.
const MARKERS: usize = 5;

type Point = (f64, f64);

#[derive(Clone, Copy)]
pub enum Mark {
    Line(&'static str),
    Dashed(&'static str),
    /// One of several lines, with its colour's dashes and a few of its markers.
    Series(&'static str),
    Dots(&'static str),
    /// A filled area, whose outline is the points.
    Band(&'static str),
}

#[derive(Clone)]
pub struct Axis {
    pub from: f64,
    pub to: f64,
    pub is_log: bool,
    pub ticks: Vec<(f64, String)>,
    pub label: String,
}

impl Axis {
    pub fn linear(from: f64, to: f64, ticks: &[f64], label: &str) -> Self {
        let is_plain = |tick: f64| tick == 0.0 || (1e-4..1e6).contains(&tick.abs());
        let spell = |tick: f64| if is_plain(tick) { tick.to_string() } else { format!("{tick:e}") };
        let ticks = ticks.iter().map(|&tick| (tick, spell(tick).replace('-', "−"))).collect();
        Self { from, to, is_log: false, ticks, label: label.into() }
    }

    /// A linear axis that covers `values`, with ticks at round numbers.
    pub fn around(values: impl IntoIterator<Item = f64>, label: &str) -> Self {
        let (low, high) = extent(values.into_iter().filter(|value| value.is_finite())).unwrap_or((0.0, 1.0));
        let span = if high - low > 1e-9 * high.abs() { high - low } else { high.abs().max(1.0) };
        let from = low - 0.04 * span;
        let to = high + 0.04 * span;
        let power = libm::log10(span / 4.0).floor() as i32;
        let unit = |step: i64| decimal(step, power);
        let step = [1, 2, 5].into_iter().find(|&step| span / unit(step) < 6.5).unwrap_or(10);
        let multiples = (from / unit(step)).ceil() as i64..=(to / unit(step)).floor() as i64;
        Self::linear(from, to, &multiples.take(12).map(|multiple| unit(multiple * step)).collect::<Vec<_>>(), label)
    }

    /// A log axis that covers the positive `values`, with ticks at powers of ten, and between them if there is room.
    pub fn log(values: impl IntoIterator<Item = f64>, label: &str) -> Self {
        let positive = values.into_iter().filter(|&value| value > 0.0 && value.is_finite());
        let (from, to) = extent(positive).map_or((0.1, 10.0), |(low, high)| (low / 1.25, high * 1.25));
        let steps: &[i64] = if to / from < 200.0 { &[1, 2, 5] } else { &[1] };
        let powers = (-30..30).step_by(1 + libm::log10(to / from) as usize / 6);
        let round = powers.flat_map(|power| steps.iter().map(move |&step| decimal(step, power)));
        let ticks: Vec<f64> = round.filter(|tick| (from..=to).contains(tick)).collect();
        Self { is_log: true, ..Self::linear(from, to, &ticks, label) }
    }

    /// A copy of the axis without any labels, for an inner panel.
    pub fn bare(&self) -> Self {
        Self {
            ticks: self.ticks.iter().map(|(tick, _)| (*tick, String::new())).collect(),
            label: String::new(),
            ..self.clone()
        }
    }

    /// Every how many ticks a label fits, along an axis of this length.
    fn label_stride(&self, length: f64) -> usize {
        let is_clear = |(first, second): (&(f64, String), &(f64, String))| {
            let letters = first.1.chars().count() + second.1.chars().count();
            (self.share(second.0) - self.share(first.0)).abs() * length >= 3.2 * letters as f64 + 2.0
        };
        let fits = |&stride: &usize| self.ticks.iter().zip(self.ticks.iter().skip(stride)).all(is_clear);
        (1..self.ticks.len()).find(fits).unwrap_or(1)
    }

    fn share(&self, value: f64) -> f64 {
        let warp = |value: f64| if self.is_log { libm::log(value.max(1e-300)) } else { value };
        ((warp(value) - warp(self.from)) / (warp(self.to) - warp(self.from))).clamp(-10.0, 10.0)
    }
}

fn extent(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// Computes `digits`·10^`power` by parsing it, so that the result prints without rounding noise.
fn decimal(digits: i64, power: i32) -> f64 {
    format!("{digits}e{power}").parse().unwrap_or(f64::NAN)
}

pub struct Panel {
    /// Left, top, width and height.
    frame: [f64; 4],
    x: Axis,
    y: Axis,
    marks: String,
    /// Where tags have been written.
    tags: Vec<Point>,
}

impl Panel {
    pub fn new(frame: [f64; 4], x: Axis, y: Axis) -> Self {
        Self { frame, x, y, marks: String::new(), tags: Vec::new() }
    }

    fn place(&self, (x, y): Point) -> Point {
        (self.x.share(x) * self.frame[2], (1.0 - self.y.share(y)) * self.frame[3])
    }

    pub fn draw(&mut self, mark: Mark, points: impl IntoIterator<Item = Point>) {
        let points: Vec<Point> = points.into_iter().map(|point| self.place(point)).collect();
        self.marks += &shape(mark, &points);
    }

    /// Writes a short text beside a point, at the first corner that is inside the panel and clear of earlier tags.
    pub fn tag(&mut self, point: Point, text: &str) {
        let ((x, y), reach) = (self.place(point), 4.0 + 3.3 * text.chars().count() as f64);
        let corners =
            [-3.0, 11.0, -14.0, 22.0].into_iter().flat_map(|down| [(x + reach, y + down), (x - reach, y + down)]);
        let is_free = |&(x, y): &Point| {
            (reach - 4.0..self.frame[2] + 4.0 - reach).contains(&x)
                && (9.0..self.frame[3]).contains(&y)
                && self.tags.iter().all(|other| (other.0 - x).abs() > 1.3 * reach || (other.1 - y).abs() > 9.0)
        };
        let (x, y) = corners.into_iter().find(is_free).unwrap_or((x + reach, y - 3.0));
        self.tags.push((x, y));
        self.marks += &format!("<text x='{x:.1}' y='{y:.1}' text-anchor='middle'>{}</text>\n", escape::xml(text));
    }

    /// Fills the rectangle between two corners.
    pub fn cell(&mut self, colour: &str, corners: [Point; 2]) {
        self.cells(colour, [corners]);
    }

    pub fn cells(&mut self, colour: &str, rectangles: impl IntoIterator<Item = [Point; 2]>) {
        let outline = |corners: [Point; 2]| {
            let [(left, bottom), (right, top)] = corners.map(|corner| self.place(corner));
            // A little overlap hides the seams.
            format!("M{left:.1} {top:.1}H{:.1}V{:.1}H{left:.1}z", right + 0.6, bottom + 0.6)
        };
        self.marks +=
            &format!("<path d='{}' fill='{colour}'/>\n", rectangles.into_iter().map(outline).collect::<String>());
    }

    /// A band from `centre − reach` to `centre + reach`.
    pub fn band(&mut self, colour: &'static str, x: &[f64], centre: &[f64], reach: &[f64]) {
        let edge = |sign: f64| (0..x.len()).map(move |i| (x[i], centre[i] + sign * reach[i]));
        self.draw(Mark::Band(colour), edge(-1.0).chain(edge(1.0).rev()));
    }
}

fn shape(mark: Mark, points: &[Point]) -> String {
    let list = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect::<Vec<_>>().join(" ");
    match mark {
        Mark::Line(colour) => format!(
            "<polyline points='{list}' fill='none' stroke='{colour}' stroke-width='1.4' stroke-linejoin='round'/>\n"
        ),
        Mark::Dashed(colour) => format!(
            "<polyline points='{list}' fill='none' stroke='{colour}' stroke-width='1.1' stroke-dasharray='4 3'/>\n"
        ),
        Mark::Band(colour) => format!("<polygon points='{list}' fill='{colour}' fill-opacity='0.2'/>\n"),
        Mark::Series(colour) => {
            let (rank, dashes) = (look(colour), LOOKS[look(colour)].2);
            // Each series has its markers at other places, so that they don't hide each other.
            let gap = points.len().div_ceil(MARKERS).max(1);
            let marked: Vec<Point> = points.iter().copied().skip(gap * (2 * rank + 1) / 16).step_by(gap).collect();
            format!(
                "<polyline points='{list}' fill='none' stroke='{colour}' stroke-width='1.3' stroke-linejoin='round' stroke-dasharray='{dashes}'/>\n{}",
                shape(Mark::Dots(colour), &marked)
            )
        }
        Mark::Dots(colour) => {
            let markers = points.iter().map(|(x, y)| format!("M{x:.1} {y:.1}{}", LOOKS[look(colour)].1));
            format!("<path d='{}' fill='{colour}'/>\n", String::from_iter(markers))
        }
    }
}

fn look(colour: &str) -> usize {
    LOOKS.iter().position(|(own, ..)| *own == colour).unwrap_or_default()
}

pub struct Chart {
    pub width: f64,
    pub height: f64,
    /// The size of one of the chart's units, in hundredths of an inch.
    pub scale: f64,
    body: String,
}

impl Chart {
    pub fn new(height: f64) -> Self {
        Self { width: WIDTH, height, scale: 1.0, body: String::new() }
    }

    /// Writes text at a point. `anchor` is SVG's `text-anchor`: `start`, `middle` or `end`.
    pub fn text(&mut self, (x, y): Point, anchor: &str, text: &str) {
        if !text.is_empty() {
            self.body += &format!("<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{}</text>\n", escape::xml(text));
        }
    }

    /// A line through points of the chart itself, outside any panel.
    pub fn stroke(&mut self, points: &[Point], colour: &str, width: f64) {
        let list = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ");
        self.body += &format!("<polyline points='{list}' fill='none' stroke='{colour}' stroke-width='{width}'/>\n");
    }

    /// Text that reads upwards, centred on a point.
    pub fn upright(&mut self, (x, y): Point, text: &str) {
        if !text.is_empty() {
            self.body += &format!(
                "<text transform='translate({x:.1} {y:.1}) rotate(-90)' text-anchor='middle'>{}</text>\n",
                escape::xml(text)
            );
        }
    }

    /// One entry of a legend.
    pub fn key(&mut self, (x, y): Point, mark: Mark, label: &str) {
        let sample = match mark {
            Mark::Dots(_) => vec![(x + 10.0, y - 4.0)],
            Mark::Band(_) => vec![(x, y), (x + 20.0, y), (x + 20.0, y - 8.0), (x, y - 8.0)],
            Mark::Line(_) | Mark::Dashed(_) | Mark::Series(_) => vec![(x, y - 4.0), (x + 20.0, y - 4.0)],
        };
        self.body += &shape(mark, &sample);
        self.text((x + 25.0, y), "start", label);
    }

    pub fn add(&mut self, panel: Panel) {
        let Panel { frame: [left, top, width, height], x, y, marks, .. } = panel;
        let bottom = top + height;
        let frame = format!("x='{left:.1}' y='{top:.1}' width='{width:.1}' height='{height:.1}'");
        // An inner <svg> clips its marks, and needs no id that could clash on a page.
        self.body +=
            &format!("<svg {frame}>\n{marks}</svg>\n<rect {frame} fill='none' stroke='{INK}' stroke-width='0.6'/>\n");
        let mut ticks = String::new();
        let stride = x.label_stride(width);
        for (place, (tick, label)) in x.ticks.iter().enumerate() {
            let across = left + x.share(*tick) * width;
            ticks += &format!("M{across:.1} {bottom:.1}v3");
            self.text((across, bottom + 14.0), "middle", if place % stride == 0 { label } else { "" });
        }
        for (tick, label) in &y.ticks {
            let down = bottom - y.share(*tick) * height;
            ticks += &format!("M{left:.1} {down:.1}h-3");
            self.text((left - 5.0, down + 3.8), "end", label);
        }
        self.body += &format!("<path d='{ticks}' stroke='{INK}' stroke-width='0.6'/>\n");
        self.text((left + width / 2.0, bottom + 29.0), "middle", &x.label);
        let widest = y.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
        self.upright((left - 11.0 - 6.5 * widest as f64, top + height / 2.0), &y.label);
    }

    /// Returns the chart as SVG. `description` is the text for screen readers.
    pub fn svg(self, description: &str) -> String {
        let Self { width, height, scale, body } = self;
        let [outer_width, outer_height] = [width, height].map(|side| (100.0 * side * scale).round() / 100.0);
        let description = escape::xml(description);
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{outer_width}' height='{outer_height}' viewBox='0 0 {width} {height}' role='img' \
             aria-label='{description}' font-family='DejaVu Sans, Verdana, sans-serif' font-size='{FONT_SIZE}' fill='{INK}'>\n\
             <rect width='{width}' height='{height}' fill='white'/>\n{body}</svg>\n"
        )
    }
}

/// The colour at `share` on the Viridis scale (Smith and van der Walt 2015), interpolated between five stops.
pub fn shade(share: f64) -> String {
    const STOPS: [[f64; 3]; 5] =
        [[68.0, 1.0, 84.0], [59.0, 82.0, 139.0], [33.0, 145.0, 140.0], [94.0, 201.0, 98.0], [253.0, 231.0, 37.0]];
    let position = share.clamp(0.0, 0.999_999) * 4.0;
    let (from, to) = (STOPS[position as usize], STOPS[position as usize + 1]);
    let [red, green, blue] =
        [0, 1, 2].map(|part| (from[part] + position.fract() * (to[part] - from[part])).round() as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
