//! What dagfit would have done on a site's past.
