//! The exact search for replicated stages.
//!
//! A placement is a rising chain of cuts, with a *team* of devices for each difference between two of
//! them. A sweep decides whether any chain reaches a given period, and a bisection over periods finds the least.
//! Devices that can take each other's place are only counted, so many cores of one kind are no harder than a few.

mod bisection;
mod handover;
mod kinds;
mod orders;
mod stage;
mod sweep;
mod teams;

pub(crate) use bisection::{search, search_along, use_fewest_devices};
pub(crate) use orders::try_orders;
