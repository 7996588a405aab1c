//! A schedule as an SVG Gantt chart: a row for each host in use, and a colour for each task kind.

use dagfit::workflow::{Workflow, name_pattern};
use maud::{Markup, html};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::Ranged;

use crate::plot::COLOURS;
use crate::schedule::heuristic::Schedule;

const LEFT: f64 = 80.0;
const TOP: f64 = 44.0;
const WIDTH: f64 = 860.0;
const LEGEND_WIDTH: f64 = 220.0;
/// Rows grow thinner so that the chart stays within this.
const MOST_HEIGHT: f64 = 720.0;
const LINE: f64 = 18.0;

/// Pointing at a task shows its name and times.
pub fn gantt(workflow: &Workflow, schedule: &Schedule, title: &str) -> String {
    Gantt::new(workflow, schedule).svg(title).into_string() + "\n"
}

struct Gantt<'a> {
    workflow: &'a Workflow,
    schedule: &'a Schedule,
    hosts: Vec<u32>,
    row_height: f64,
    span: f64,
}

impl<'a> Gantt<'a> {
    fn new(workflow: &'a Workflow, schedule: &'a Schedule) -> Self {
        let hosts = schedule.hosts_used();
        let row_height = (MOST_HEIGHT / hosts.len() as f64).min(28.0);
        Self { workflow, schedule, hosts, row_height, span: schedule.makespan().0.max(1e-3) }
    }

    fn x(&self, seconds: f64) -> f64 {
        LEFT + WIDTH * seconds / self.span
    }

    fn y(&self, row: usize) -> f64 {
        TOP + self.row_height * row as f64
    }

    fn svg(&self, title: &str) -> Markup {
        let width = LEFT + WIDTH + LEGEND_WIDTH;
        let height = (self.y(self.hosts.len()) + 3.0 * LINE).max(TOP + 8.0 * LINE).ceil();
        let mut kinds = Vec::new();
        html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
                font-family="sans-serif" font-size="12" {
                rect width="100%" height="100%" fill="white" {}
                text x=(LEFT) y="26" font-size="16" { (legal(title)) }
                (self.axes())
                (self.tasks(&mut kinds))
                @for (position, kind) in kinds.iter().enumerate() {
                    @let (x, y) = (LEFT + WIDTH + LINE, TOP + LINE * position as f64);
                    rect x=(x) y=(y) width="12" height="12" fill=(colour(position)) {}
                    (label((x + LINE, y + 10.0), "start", kind))
                }
            }
        }
    }

    fn axes(&self) -> Markup {
        let bottom = self.y(self.hosts.len());
        let every = (LINE / self.row_height).ceil() as usize;
        html! {
            @for seconds in RangedCoordf64::from(0.0..self.span).key_points(10) {
                @let (x, shown) = (self.x(seconds), (seconds * 1e6).round() / 1e6);
                path d=(format!("M{x:.1} {TOP}V{:.1}", bottom + 4.0)) stroke="#ddd" {}
                (label((x, bottom + LINE), "middle", &shown.to_string()))
            }
            (label((LEFT + WIDTH / 2.0, bottom + 2.2 * LINE), "middle", "seconds"))
            @for (row, host) in self.hosts.iter().enumerate().step_by(every) {
                @let middle = self.y(row) + self.row_height / 2.0 + 4.0;
                (label((LEFT - 6.0, middle), "end", &format!("host {host}")))
            }
        }
    }

    /// Also fills the legend, `kinds`.
    fn tasks(&self, kinds: &mut Vec<String>) -> Markup {
        let placements = (0..).zip(&self.schedule.placements);
        let on_hosts = placements.filter_map(|(id, placed)| Some((id, placed, placed.host?)));
        let short = |length: f64| format!("{length:.2}");
        html! {
            @for (id, placed, host) in on_hosts {
                @let (name, x) = (self.workflow.name(id), self.x(placed.start));
                @let y = self.y(self.hosts.partition_point(|&h| h < host));
                // A hairline between neighbours, but nothing too thin to see.
                @let width = (self.x(placed.finish) - x - 0.5).max(0.3);
                rect x=(short(x)) y=(short(y)) width=(short(width))
                    height=(short(self.row_height * 0.85))
                    fill=(colour(position_in(kinds, name_pattern(name)))) {
                    title { (legal(name)) (format!(": {:.3} to {:.3} s", placed.start, placed.finish)) }
                }
            }
        }
    }
}

/// Adds `kind` to the legend if it is new. Kinds beyond the colours share the last one.
fn position_in(kinds: &mut Vec<String>, kind: String) -> usize {
    kinds.iter().position(|known| *known == kind).unwrap_or_else(|| {
        match kinds.get_mut(COLOURS.len() - 1) {
            Some(last) => *last = "others".into(),
            None => kinds.push(kind),
        }
        kinds.len() - 1
    })
}

fn label((x, y): (f64, f64), anchor: &str, text: &str) -> Markup {
    html! { text x=(format!("{x:.1}")) y=(format!("{y:.1}")) text-anchor=(anchor) { (legal(text)) } }
}

fn colour(position: usize) -> String {
    let plotters::style::RGBColor(red, green, blue) = COLOURS[position];
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// Control characters cannot stand in XML, even when escaped.
fn legal(text: &str) -> String {
    let illegal = |letter: char| letter.is_control() || matches!(letter, '\u{FFFE}' | '\u{FFFF}');
    text.replace(illegal, "\u{FFFD}")
}

#[cfg(test)]
mod tests {
    use dagfit::predict::model::Heuristic;
    use dagfit::units::Bandwidth;
    use dagfit::workflow::{Builder, Vertex};

    use super::*;
    use crate::schedule::heuristic::{Platform, Scheduler, TaskGraph};

    #[test]
    fn each_task_gets_a_bar_and_names_stay_text() {
        let mut builder = Builder::new();
        builder.add("<script>&\u{1}", Vertex::TASK).unwrap();
        builder.add("plain", Vertex::TASK).unwrap();
        builder.joint().unwrap();
        let workflow = builder.build().unwrap();
        let graph = TaskGraph::new(&workflow, vec![2.0, 1.0, 0.0]);
        let schedule = Heuristic::Mcp.schedule(&graph, &Platform::identical(1, Bandwidth(1.0)));
        let svg = gantt(&workflow, &schedule, "</text>");
        assert_eq!(svg.matches("<title>").count(), 2);
        assert!(svg.contains("<title>plain: 2.000 to 3.000 s</title>"));
        assert!(svg.contains("&lt;script&gt;&amp;\u{FFFD}") && !svg.contains("<script"));
    }
}
