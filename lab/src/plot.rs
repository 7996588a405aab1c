//! Line, point and bar charts as SVG text.

use plotters::coord::Shift;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
pub(crate) const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(230, 159, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(90, 90, 90),
];

const FONT: &str = "sans-serif";
const SIZE: (u32, u32) = (880, 440);
const LEGEND_WIDTH: u32 = 180;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// An axis and its label. Values on a logarithmic one must be positive.
#[derive(Clone, Copy, Debug)]
pub enum Scale<'a> {
    Linear(&'a str),
    Log(&'a str),
}

/// A name for the legend, and `(x, y)` points.
pub type Series = (String, Vec<(f64, f64)>);

#[derive(Clone, Copy, Debug)]
pub struct Chart<'a> {
    pub title: &'a str,
    pub x: Scale<'a>,
    pub y: Scale<'a>,
}

impl Scale<'_> {
    fn label(&self) -> &str {
        let (Self::Linear(label) | Self::Log(label)) = self;
        label
    }

    fn place(self, value: f64) -> f64 {
        if matches!(self, Self::Log(_)) { value.log10() } else { value }
    }

    /// The places of the values with a little room, and round values among them.
    fn axis(self, values: impl Iterator<Item = f64> + Clone) -> Ticks {
        let places = values.map(|value| self.place(value));
        let (low, high) = (places.clone().reduce(f64::min), places.reduce(f64::max));
        let (low, high) = (low.unwrap_or(0.0), high.unwrap_or(1.0));
        let room = if high > low { 0.04 * (high - low) } else { 0.5 };
        let range = low - room..high + room;
        let multiples: &[f64] = if high - low > 3.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let decade = |power: i32| multiples.iter().map(move |m| f64::from(power) + m.log10());
        let marks = match self {
            Self::Log(_) => (-9..18).flat_map(decade).filter(|at| range.contains(at)).collect(),
            Self::Linear(_) => RangedCoordf64::from(range.clone()).key_points(10),
        };
        Ticks { range: range.into(), marks }
    }

    fn show(self, place: f64) -> String {
        let value = if matches!(self, Self::Log(_)) { 10f64.powf(place) } else { place };
        ((value * 1e6).round() / 1e6 + 0.0).to_string()
    }
}

/// A linear axis with its marks given.
struct Ticks {
    range: RangedCoordf64,
    marks: Vec<f64>,
}

impl Ranged for Ticks {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        self.range.map(value, limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.marks.clone()
    }

    fn range(&self) -> std::ops::Range<f64> {
        self.range.range()
    }
}

type Frame<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Ticks, Ticks>>;

impl Chart<'_> {
    /// Each series as points joined in order.
    pub fn lines(&self, series: &[Series]) -> String {
        self.marks(series, true)
    }

    pub fn points(&self, series: &[Series]) -> String {
        self.marks(series, false)
    }

    fn marks(&self, series: &[Series], joined: bool) -> String {
        let all = series.iter().flat_map(|(_, points)| points);
        let axes = (self.x.axis(all.clone().map(|p| p.0)), self.y.axis(all.map(|p| p.1)));
        render(series.iter().map(|(name, _)| name), |area| {
            let mut frame = self.frame(area, axes, &|&x| self.x.show(x))?;
            for ((_, points), colour) in series.iter().zip(COLOURS.iter().cycle()) {
                let places = points.iter().map(|&(x, y)| (self.x.place(x), self.y.place(y)));
                if joined {
                    frame.draw_series(LineSeries::new(places.clone(), colour.stroke_width(2)))?;
                }
                frame.draw_series(places.map(|at| Circle::new(at, 3, colour.filled())))?;
            }
            Ok(())
        })
    }

    /// One bar for each category, stacked from the named parts. Both scales must be linear.
    pub fn bars(&self, categories: &[String], parts: &[(String, Vec<f64>)]) -> String {
        let top = |bar: usize, upto: usize| parts[..upto].iter().map(|part| part.1[bar]).sum();
        let bars = 0..categories.len();
        let heights = bars.clone().map(|bar| top(bar, parts.len())).chain([0.0]);
        let range = (-0.6..categories.len() as f64 - 0.4).into();
        let across = Ticks { range, marks: bars.clone().map(|bar| bar as f64).collect() };
        render(parts.iter().map(|(name, _)| name), |area| {
            let name = |&bar: &f64| categories[bar as usize].clone();
            let mut frame = self.frame(area, (across, self.y.axis(heights)), &name)?;
            for (part, colour) in (0..parts.len()).zip(COLOURS.iter().cycle()) {
                frame.draw_series(bars.clone().map(|bar| {
                    let (left, right) = (bar as f64 - 0.35, bar as f64 + 0.35);
                    let corners = [(left, top(bar, part)), (right, top(bar, part + 1))];
                    Rectangle::new(corners, colour.filled())
                }))?;
            }
            Ok(())
        })
    }

    fn frame<'a, 'b>(
        &self,
        area: &'a Area<'b>,
        (x, y): (Ticks, Ticks),
        show_x: &dyn Fn(&f64) -> String,
    ) -> Result<Frame<'a, 'b>, DrawingAreaErrorKind<std::io::Error>> {
        let mut frame = ChartBuilder::on(area)
            .caption(self.title, (FONT, 20))
            .margin(14)
            .x_label_area_size(44)
            .y_label_area_size(68)
            .build_cartesian_2d(x, y)?;
        frame
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.1))
            .label_style((FONT, 15))
            .x_desc(self.x.label())
            .y_desc(self.y.label())
            .x_label_formatter(show_x)
            .y_label_formatter(&|&y| self.y.show(y))
            .draw()?;
        Ok(frame)
    }
}

/// The legend stands beside the chart, where it hides no data.
fn render<'a>(
    names: impl Iterator<Item = &'a String>,
    draw: impl FnOnce(&Area) -> Drawn,
) -> String {
    let mut svg = String::new();
    let whole = |root: Area| {
        root.fill(&WHITE)?;
        let (chart, legend) = root.split_horizontally(SIZE.0 - LEGEND_WIDTH);
        for ((name, colour), y) in names.zip(COLOURS.iter().cycle()).zip((56..).step_by(22)) {
            legend.draw(&Rectangle::new([(0, y), (12, y + 12)], colour.filled()))?;
            legend.draw(&Text::new(name.as_str(), (18, y + 1), (FONT, 15)))?;
        }
        draw(&chart).and_then(|()| root.present())
    };
    whole(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())
        .expect("drawing into a string cannot fail");
    svg
}
