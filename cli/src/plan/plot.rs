//! The curve of time and cost against size, as SVG.

use std::path::Path;

use anyhow::Context;
use dagfit::decide::Plan;
use dagfit::predict::Point;
use plotters::prelude::*;

use crate::output::printable;

const TIME: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const COST: RGBColor = RGBColor(0xd5, 0x5e, 0x00);

/// The top of the plot, as a percentage of what was asked for.
const CEILING: f64 = 300.0;

pub fn svg(file: &Path, plan: &Plan) -> anyhow::Result<String> {
    let known = plan.forecast.as_ref().zip(plan.decision.slots);
    let (forecast, chosen) =
        known.with_context(|| format!("no curve: {}", plan.decision.reason))?;
    let baseline = forecast.baseline;
    let time = |point: &Point| 100.0 * (1.0 + point.slowdown);
    let cost = |point: &Point| time(point) * f64::from(point.slots.0) / f64::from(baseline.slots.0);
    let points: Vec<&Point> = forecast.curve().filter(|point| time(point) <= CEILING).collect();
    let along = |height: &dyn Fn(&Point) -> f64| -> Vec<(f64, f64)> {
        points.iter().map(|point| (f64::from(point.slots.0), height(point))).collect()
    };

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (800, 480)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(printable(file.display()), ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(0.0..f64::from(baseline.slots.0) * 1.02, 0.0..CEILING)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .label_style(("sans-serif", 15))
        .x_label_formatter(&|slots| format!("{slots}"))
        .y_label_formatter(&|percent| format!("{percent}%"))
        .x_desc("slots")
        .y_desc("against the request")
        .draw()?;
    for (label, colour, line) in [("time", TIME, along(&time)), ("cost", COST, along(&cost))] {
        let style = colour.stroke_width(2);
        chart
            .draw_series(LineSeries::new(line, style))?
            .label(label)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let knee = f64::from(chosen.0);
    chart
        .draw_series(DashedLineSeries::new([(knee, 0.0), (knee, CEILING)], 6, 4, BLACK.into()))?
        .label(format!("knee: {chosen} slots"))
        .legend(|(x, y)| PathElement::new([(x, y), (x + 20, y)], BLACK));
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .label_font(("sans-serif", 15))
        .background_style(WHITE)
        .border_style(BLACK)
        .draw()?;
    area.present()?;
    drop((chart, area));
    Ok(svg)
}
