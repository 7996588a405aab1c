//! The `[broker]`, `[urgency]` and `[[model]]` tables, and the site as the policy amends it.

use std::path::Path;

use serde::Deserialize;

use super::Policy;
use crate::site::{Additions, Origin, Site};
use crate::{Error, Result};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Broker {}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Urgency {}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeclaredModel {}

impl Policy {
    /// Reads the policy's `site_file`, and lays the policy's own tables over it. A file that has
    /// not been written yet gives a stale site, not an error.
    #[doc(hidden)]
    pub fn site(&self) -> Result<Site> {
        match self.keys().site_file.as_ref().map(|path| self.resolve(path)) {
            Some(path) if path.exists() => self.site_from(&path),
            Some(_) => self.amend(Site { origin: Origin::Missing, ..Site::default() }),
            None => self.amend(Site::default()),
        }
    }

    /// As [`Policy::site`], from another file, which must exist.
    #[doc(hidden)]
    pub fn site_from(&self, path: &Path) -> Result<Site> {
        self.amend(Site::open(path)?)
    }

    #[doc(hidden)]
    pub fn site_additions(&self) -> Additions<'_> {
        let keys = self.keys();
        Additions { classes: &keys.classes, ..Additions::default() }
    }

    fn amend(&self, site: Site) -> Result<Site> {
        let site = site.with(self.site_additions());
        let path = self.path().unwrap_or(Path::new("policy"));
        site.check().map_err(|cause| Error::in_file(path, cause))?;
        Ok(site)
    }
}
