//! DAX 2 and 3, with the `runtime` and `size` attributes that Pegasus' workflow generator adds.

use std::borrow::Cow;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Abstract, Job, Profile};
use crate::Result;
use crate::limits::MAX_NESTING;
use crate::read::place::{Place, number};
use crate::read::{Format, Submission};
use crate::source::Source;

pub(crate) fn is_xml(source: &Source) -> bool {
    source.text().trim_start().starts_with('<')
}

pub(crate) fn read(source: &Source) -> Result<Submission> {
    let mut reader = Reader::from_str(source.text());
    reader.config_mut().expand_empty_elements = true;
    let mut dax = Dax { workflow: Abstract::new(source), open: Vec::new(), has_root: false };
    loop {
        let place = Place::Offset(reader.buffer_position() as usize);
        let taken = match reader.read_event() {
            Ok(Event::Eof) if dax.has_root && dax.open.is_empty() => break,
            Ok(Event::Eof) => Err("the file ends before </adag>".to_owned()),
            Ok(event) => dax.take(event, place),
            Err(error) => Err(error.to_string()),
        };
        taken.map_err(|cause| place.error(source, cause))?;
    }
    dax.workflow.finish(Format::Dax)
}

/// An element that has started and not ended.
enum Open {
    Root,
    Job,
    Executable(String),
    Child(String),
    Profile { namespace: String, key: String, value: String },
    Other,
}

struct Dax<'s> {
    workflow: Abstract<'s>,
    open: Vec<Open>,
    has_root: bool,
}

impl Dax<'_> {
    fn take(&mut self, event: Event, place: Place) -> Result<(), String> {
        match (event, self.open.last_mut()) {
            (Event::Start(tag), _) => {
                if self.open.len() == MAX_NESTING {
                    return Err(format!("elements nest deeper than the limit of {MAX_NESTING}"));
                }
                let element = self.start(&tag, place)?;
                self.open.push(element);
            }
            (Event::End(_), _) => return self.end(),
            (Event::Text(text), Some(Open::Profile { value, .. })) => value.push_str(&text),
            (Event::CData(text), Some(Open::Profile { value, .. })) => value.push_str(&text),
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, tag: &BytesStart, place: Place) -> Result<Open, String> {
        Ok(match (self.open.last(), tag.local_name().as_ref()) {
            (None, "adag") if !self.has_root => {
                self.has_root = true;
                Open::Root
            }
            (None, other) => return Err(format!("a DAX is one <adag> element, not <{other}>")),
            (Some(Open::Root), "job") => self.job(tag, place)?,
            (Some(Open::Root), "dax" | "dag") => {
                self.workflow.first_sub_workflow.get_or_insert(place);
                self.job(tag, place)?
            }
            (Some(Open::Root), "executable") => Open::Executable(required(tag, "name")?.into()),
            (Some(Open::Root), "child") => Open::Child(required(tag, "ref")?.into()),
            (Some(Open::Child(child)), "parent") => {
                self.workflow.draft.link(&required(tag, "ref")?, child, place);
                Open::Other
            }
            (Some(Open::Job), "uses") => self.uses(tag, place)?,
            (Some(Open::Job | Open::Executable(_)), "profile") => Open::Profile {
                namespace: required(tag, "namespace")?.into(),
                key: required(tag, "key")?.into(),
                value: String::new(),
            },
            _ => Open::Other,
        })
    }

    fn job(&mut self, tag: &BytesStart, place: Place) -> Result<Open, String> {
        let mut profile = Profile::default();
        for key in ["runtime", "cores"] {
            if let Some(value) = attribute(tag, key)?.filter(|value| !value.is_empty()) {
                profile.set("pegasus", key, &value)?;
            }
        }
        let name = attribute(tag, "name")?.unwrap_or_default().into();
        self.workflow.jobs.push(Job { id: required(tag, "id")?.into(), name, place, profile });
        Ok(Open::Job)
    }

    fn uses(&mut self, tag: &BytesStart, place: Place) -> Result<Open, String> {
        // The attribute was renamed in DAX 3.
        let file = attribute(tag, "file")?.map_or_else(|| required(tag, "name"), Ok)?;
        self.workflow.uses(&file, &attribute(tag, "link")?.unwrap_or_default());
        if let Some(size) = attribute(tag, "size")?.filter(|size| !size.is_empty()) {
            self.workflow.draft.size(&file, number("size", &size)?, place);
        }
        Ok(Open::Other)
    }

    fn end(&mut self) -> Result<(), String> {
        let Some(Open::Profile { namespace, key, value }) = self.open.pop() else { return Ok(()) };
        let Abstract { jobs, transformations, .. } = &mut self.workflow;
        let owner = match self.open.last() {
            Some(Open::Executable(name)) => Some(transformations.entry(name.clone()).or_default()),
            _ => jobs.last_mut().map(|job| &mut job.profile),
        };
        owner.map_or(Ok(()), |profile| profile.set(&namespace, &key, &value))
    }
}

fn attribute<'t>(tag: &'t BytesStart, name: &str) -> Result<Option<Cow<'t, str>>, String> {
    let found = tag.try_get_attribute(name).map_err(|error| error.to_string())?;
    let value = found.map(|attribute| attribute.normalized_value(XmlVersion::Implicit1_0));
    value.transpose().map_err(|error| error.to_string())
}

fn required<'t>(tag: &'t BytesStart, name: &str) -> Result<Cow<'t, str>, String> {
    attribute(tag, name)?.ok_or_else(|| format!("<{}> has no `{name}`", tag.name().as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seconds_of;
    use crate::units::{Bytes, Cores};
    use crate::workflow::Demand;

    const DAX3: &str = r#"<adag version="3.6">
        <executable name="fit"><profile namespace="pegasus" key="runtime">30</profile></executable>
        <transformation name="fit"><uses name="lib"/></transformation>
        <job id="a&amp;b" name="fit"><uses name="f" link="output" size="8"/></job>
        <job id="c" name="fit">
          <profile namespace="pegasus" key="runtime"> 5 </profile>
          <profile namespace="condor" key="request_cpus">4</profile>
          <profile namespace="condor" key="request_memory">2 GB</profile>
          <uses name="f" link="input"/>
        </job>
        <child ref="c"><parent ref="a&amp;b"/></child>
    </adag>"#;

    fn read_text(text: &str) -> Result<Submission> {
        read(&Source::from_text("w.dax", text))
    }

    #[test]
    fn a_job_inherits_its_executables_profiles_unless_it_has_its_own() {
        let workflow = read_text(DAX3).unwrap().workflow.unwrap();
        assert_eq!((workflow.name(0), workflow.program(0)), ("a&b", "fit"));
        assert_eq!(seconds_of(&workflow), [30.0, 5.0]);
        assert_eq!(
            workflow.vertex(1).demand,
            Demand { cores: Cores(4), memory_mib: 2048, disk_mib: 0 }
        );
        assert_eq!(workflow.inputs(1).collect::<Vec<_>>(), [(0, Bytes(8))]);
    }

    #[test]
    fn a_sub_workflow_is_one_task_and_an_obstacle() {
        let submission = read_text(r#"<adag><dax id="s" file="inner.dax"/></adag>"#).unwrap();
        assert!(submission.leave_reason.is_some());
        assert_eq!(submission.workflow.unwrap().task_count(), 1);
    }

    #[test]
    fn faults_are_named_with_their_line() {
        for (from, to, message) in [
            ("</adag>", "", "w.dax:12: the file ends before </adag>"),
            (" 5 ", "NaN", "w.dax:6: runtime is \"NaN\", which is not a number"),
            (r#" id="c""#, "", "w.dax:5: <job> has no `id`"),
            ("adag", "html", "w.dax:1: a DAX is one <adag> element, not <html>"),
        ] {
            assert_eq!(read_text(&DAX3.replace(from, to)).unwrap_err().to_string(), message);
        }
    }
}
