//! Pegasus 5 workflows, in YAML or in the JSON that is part of it.

use super::tree::{Node, Tree};
use super::{Abstract, Job, Profile};
use crate::Result;
use crate::read::place::number;
use crate::read::{Format, Submission};
use crate::source::Source;

const PROFILE_KEYS: [(&str, &[&str]); 2] = [
    ("pegasus", &["runtime", "job.runtime", "cores", "memory"]),
    ("condor", &["request_cpus", "request_memory"]),
];

/// Whether the key `pegasus` gives a version.
pub(crate) fn is_pegasus(source: &Source) -> bool {
    let text = source.text();
    let quotes_and_space = |letter: char| matches!(letter, '"' | '\'') || letter.is_whitespace();
    let key = "pegasus";
    memchr::memmem::find_iter(text.as_bytes(), key).any(|at| {
        let value = text[at + key.len()..].trim_start_matches(quotes_and_space).strip_prefix(':');
        let version = value.unwrap_or_default().trim_start_matches(quotes_and_space);
        let starts_key = at == 0 || text[..at].ends_with(['\n', '\r', '"']);
        starts_key && matches!(version.as_bytes(), [b'5'..=b'9', b'.', b'0'..=b'9', ..])
    })
}

pub(crate) fn read(source: &Source) -> Result<Submission> {
    let tree = Tree::parse(source)?;
    let root = tree.root();
    if root.get("jobs")?.is_none() {
        return Err(root.error("there is no list of `jobs`; is this a catalog?"));
    }
    let mut workflow = Abstract::new(source);
    for job in root.list("jobs")? {
        add_job(&mut workflow, job)?;
    }
    for dependency in root.list("jobDependencies")? {
        for child in dependency.list("children")? {
            workflow.draft.link(dependency.required("id")?, child.text()?, child.place());
        }
    }
    if let Some(catalog) = root.get("transformationCatalog")? {
        for transformation in catalog.list("transformations")? {
            let name = transformation.required("name")?;
            let profile = workflow.transformations.entry(name.into()).or_default();
            read_profiles(profile, transformation)?;
            transformation.list("sites")?.try_for_each(|site| read_profiles(profile, site))?;
        }
    }
    workflow.finish(Format::Pegasus)
}

fn add_job(workflow: &mut Abstract, job: Node) -> Result<()> {
    let place = job.place();
    match job.text_of("type")? {
        None | Some("job") => {}
        Some("pegasusWorkflow" | "condorWorkflow") => {
            workflow.first_sub_workflow.get_or_insert(place);
        }
        Some(other) => return Err(job.error(format!("{other:?} is not a type of job"))),
    }
    let mut profile = Profile::default();
    read_profiles(&mut profile, job)?;
    let name = job.text_of("name")?.unwrap_or_default().into();
    workflow.jobs.push(Job { id: job.required("id")?.into(), name, place, profile });
    for file in job.list("uses")? {
        let name = file.required("lfn")?;
        workflow.uses(name, file.text_of("type")?.unwrap_or_default());
        if let Some(size) = file.text_of("size")? {
            let bytes = number("size", size).map_err(|cause| file.error(cause))?;
            workflow.draft.size(name, bytes, file.place());
        }
    }
    Ok(())
}

fn read_profiles(profile: &mut Profile, owner: Node) -> Result<()> {
    let Some(profiles) = owner.get("profiles")? else { return Ok(()) };
    for (namespace, keys) in PROFILE_KEYS {
        let Some(values) = profiles.get(namespace)? else { continue };
        for key in keys {
            if let Some(value) = values.get(key)? {
                profile.set(namespace, key, value.text()?).map_err(|cause| value.error(cause))?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seconds_of;
    use crate::units::{Bytes, Cores};

    const WORKFLOW: &str = "\
pegasus: '5.0'
jobs:
- &first
  id: a
  name: fit
  profiles: {pegasus: {cores: 2}}
  uses: [{lfn: f, type: output, size: 8}]
- <<: *first
  id: b
  uses: [{lfn: f, type: input}]
- {id: c, name: fit, profiles: {pegasus: {runtime: '5'}}, uses: }
jobDependencies:
- {id: a, children: [b, c]}
transformationCatalog:
  transformations:
  - {name: fit, sites: [{profiles: {pegasus: {runtime: 30}}}]}
";

    fn read_text(text: &str) -> Result<Submission> {
        read(&Source::from_text("w.yml", text))
    }

    #[test]
    fn jobs_inherit_from_anchors_and_transformations() {
        let workflow = read_text(WORKFLOW).unwrap().workflow.unwrap();
        assert_eq!(seconds_of(&workflow), [30.0, 30.0, 5.0]);
        assert_eq!(workflow.vertex(1).demand.cores, Cores(2));
        assert_eq!(workflow.inputs(1).collect::<Vec<_>>(), [(0, Bytes(8))]);
    }

    #[test]
    fn faults_are_named_with_their_line() {
        for (from, to, message) in [
            ("[b, c]", "[b, z]", "w.yml:13: a dependency names \"z\", which is no task"),
            ("id: c,", "id: c, type: Job,", "w.yml:11: \"Job\" is not a type of job"),
            ("[b, c]", "b", "w.yml:13: `children` must be a list"),
            ("{cores: 2}", "*first", "w.yml:6: an alias stands inside its own anchor"),
        ] {
            assert_eq!(read_text(&WORKFLOW.replace(from, to)).unwrap_err().to_string(), message);
        }
    }

    #[test]
    fn aliases_that_multiply_are_refused() {
        let level = |n: u32| format!("m{n}: &m{n} {{<<: [*m{0}, *m{0}]}}\n", n - 1);
        let text = format!("m0: &m0 {{}}\n{}jobs: [*m60]", (1..=60).map(level).collect::<String>());
        assert!(read_text(&text).unwrap_err().cause().starts_with("aliases expand to over"));
    }
}
