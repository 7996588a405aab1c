//! What the pool jobs ask of their machines, over all the submissions seen.

use super::job::known;
use super::{Gap, Key, Macros};

#[derive(Default)]
pub(crate) struct Requirements {
    /// Whether any job has `requirements` or asks for GPUs.
    pub any: bool,
    agreement: Agreement,
}

#[derive(Default)]
enum Agreement {
    #[default]
    NoJobYet,
    On(String),
    None,
}

impl Requirements {
    /// Takes in the job that the macros describe.
    pub(super) fn note(&mut self, macros: &mut Macros) -> Result<(), Gap> {
        self.any = self.any
            || macros.written(Key::REQUIREMENTS) != Ok(None)
            || macros.written(Key::REQUIRE_GPUS) != Ok(None)
            || macros.get(Key::REQUEST_GPUS).map_or(true, |gpus| gpus.is_some_and(|n| n != "0"));
        if matches!(self.agreement, Agreement::None) {
            return Ok(());
        }
        match (&self.agreement, known(macros, Key::REQUIREMENTS)?) {
            (Agreement::NoJobYet, Some(own)) => self.agreement = Agreement::On(own.to_owned()),
            (Agreement::On(shared), Some(own)) if shared == own => {}
            _ => self.agreement = Agreement::None,
        }
        Ok(())
    }

    /// The expanded expression, if every job has the same one.
    pub(crate) fn shared(&self) -> Option<&str> {
        if let Agreement::On(shared) = &self.agreement { Some(shared) } else { None }
    }
}
