//! Al-Ofeishat's list scheduler, for hosts with few links.
