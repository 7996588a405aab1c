//! Which machines: group search, brokers and urgency.
