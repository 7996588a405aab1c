//! `dagfit spec`: a plan as a request in a resource selection language.

use std::io::{self, Write};

use anyhow::{Context, bail};
use dagfit::decide::Plan;
use dagfit::spec::{Application, Ladder, Language, Requirement, Translation};
use serde_json::json;

use crate::output;
use crate::plan::Options;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// The language to write
    #[arg(long, value_enum, value_name = "LANGUAGE")]
    to: LanguageName,
    /// Something that every host must have, as NAME=VALUE or NAME>=NUMBER; may be repeated
    #[arg(long, value_name = "NEED")]
    require: Vec<Requirement>,
    /// What to ask for after N requests were refused: fewer hosts, then slower ones
    #[arg(long, value_name = "N", default_value_t = 0)]
    alternative: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum LanguageName {
    /// Lines for an HTCondor submit file
    Submit,
    /// #SBATCH lines
    Sbatch,
    /// A ClassAd with a port for each host
    Gangmatch,
    /// A SWORD query in XML
    Sword,
    /// The Virtual Grid Description Language
    Vgdl,
}

impl From<LanguageName> for Language {
    fn from(name: LanguageName) -> Self {
        match name {
            LanguageName::Submit => Self::Submit,
            LanguageName::Sbatch => Self::Sbatch,
            LanguageName::Gangmatch => Self::Gangmatch,
            LanguageName::Sword => Self::Sword,
            LanguageName::Vgdl => Self::Vgdl,
        }
    }
}

impl Args {
    pub fn run(self) -> anyhow::Result<()> {
        let (planner, input) = self.options.open()?;
        let submission = input.submission();
        let Plan { decision, forecast, .. } = planner.plan_input(&input)?;
        decision.warnings.iter().for_each(output::warn);
        let mut application =
            Application::of(&input, &planner.context.requester.user, self.require);
        application.follow(&decision);
        let Some(hosts) = application.size(submission, &decision) else {
            bail!("there is no size to ask for: {}", decision.reason);
        };
        if submission.leave_reason.is_some() {
            output::warn(&decision.reason);
        }

        let speed_floor = planner
            .context
            .policy
            .terms(&planner.context.requester, &submission.directives)
            .speed_floor;
        // Hosts down to 70% of the fastest are what VII.1 calls a heterogeneity of 0.3.
        let trained =
            forecast.filter(|_| submission.leave_reason.is_none()).map_or(Vec::new(), |forecast| {
                planner.context.model.ladder(&forecast.characteristics, 1.0 - speed_floor.0, hosts)
            });
        let ladder = Ladder {
            application: &application,
            hosts,
            thresholds: &Vec::from_iter(trained.iter().map(|rung| rung.fewest)),
            speed_floor,
            steering: planner.context.policy.keys().slurm.constraint,
            site: &planner.context.site,
            now: planner.context.now,
        };
        print(&ladder, self.to.into(), self.alternative, self.json)
    }
}

fn print(
    ladder: &Ladder,
    language: Language,
    alternative: usize,
    json: bool,
) -> anyhow::Result<()> {
    let rungs = ladder.rungs(language);
    let last = rungs.len() - 1;
    let rung = rungs.get(alternative).with_context(|| format!("the last alternative is {last}"))?;
    let Translation { text, left_out } = rung.translate(language);
    for need in left_out {
        output::warn(format_args!("left out of the specification: {need}"));
    }
    if json {
        let answer = json!({ "specification": text, "slots": rung.hosts, "alternatives": last });
        return output::json(&answer);
    }
    Ok(io::stdout().write_all(text.as_bytes())?)
}
