//! Telling the formats apart by their content.

use crate::htcondor::dagman;
use crate::read::{Format, dot, makeflow, pegasus, pmc, tasklist};
use crate::slurm::accounting::sacct;
use crate::slurm::script;
use crate::source::Source;

type Sign = fn(&Source) -> bool;

/// The surest signs first. A script can hold any text, and almost any text is a list of commands.
const SIGNS: [(Format, Sign); 16] = [
    (Format::Wfformat, |source| is_json(source) && names_a_schema(source)),
    (Format::Sbatch, |source| source.text().starts_with("#!") && script::is_script(source)),
    (Format::Makeflow, makeflow::is_jx),
    (Format::Dax, pegasus::dax::is_xml),
    (Format::Dot, dot::is_dot),
    (Format::Pmc, pmc::is_pmc),
    (Format::Pegasus, pegasus::yaml::is_pegasus),
    (Format::Wfformat, is_json),
    (Format::Sacct, sacct::is_listing),
    (Format::Dagman, dagman::is_surely_dag),
    (Format::Makeflow, makeflow::is_makeflow),
    (Format::Dagman, dagman::is_dag),
    (Format::Sbatch, script::is_script),
    (Format::Submit, dagman::is_submit_file),
    // With text before the first brace, so that the error can point at that text.
    (Format::Wfformat, names_a_schema),
    (Format::Tasklist, tasklist::is_tasklist),
];

/// The formats whose signs the text shows, the likeliest first.
pub(crate) fn likely_formats(source: &Source) -> impl Iterator<Item = Format> {
    SIGNS.into_iter().filter(|(_, shows)| shows(source)).map(|(format, _)| format)
}

/// A shell command may start with a brace too.
fn is_json(source: &Source) -> bool {
    let body = source.text().trim_start().strip_prefix('{');
    body.is_some_and(|body| body.trim_start().starts_with(['"', '}']))
}

fn names_a_schema(source: &Source) -> bool {
    source.text().contains("\"schemaVersion\"")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::read;

    #[test]
    fn a_format_is_not_mistaken_for_one_whose_words_it_holds() {
        for (text, format) in [
            ("JOB = fit\na:\n\tqueue $JOB\nb:\n\tsbatch x\n", Format::Makeflow),
            ("JOB a a.sub NOOP\nSCRIPT PRE a get http://x\n  JOB b b.sub NOOP\n", Format::Dagman),
            ("#!/bin/sh\n#SBATCH -N2\ncat <<E\npegasus: 5.0\nqueue\nE\n", Format::Sbatch),
            ("executable = fit\nqueue 2\n", Format::Submit),
            ("# JOB a\nTASK a queue\n", Format::Pmc),
            ("{ ./fit 1; } > a\n#DISBATCH BARRIER\n", Format::Tasklist),
            (
                r#"{"schemaVersion": "1.3", "name": "rules", "workflow": {"tasks": []}}"#,
                Format::Wfformat,
            ),
            (r#"{"pegasus": "5.0", "jobs": []}"#, Format::Pegasus),
            (r#"{"rules": []}"#, Format::Makeflow),
            ("/* pegasus */ digraph {\n a:x\n -> queue }", Format::Dot),
            ("<adag/>", Format::Dax),
        ] {
            let found = read(&Source::from_text("w", text)).map(|found| found.submission().format);
            assert_eq!(found, Ok(format), "{text}");
        }
    }
}
