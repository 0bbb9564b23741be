//! Which placements are rehearsed, and which one is believed.
//!
//! The *champion* is the placement from the isolated times. It is rehearsed beside the best single device, and the
//! model is mapped again at the paces that they show. A *proposal* that comes of that is rehearsed beside the
//! champion in turn, and is accepted unless it is clearly slower than a placement that has been rehearsed.

use cutset_model::units::Nanos;
use cutset_plan::DeviceSet;
use cutset_plan::ids::DeviceId;

use super::contest::{self, ContestEnd, Pass, is_clearly_slower};
use crate::failure::Failure;
use crate::map::Rehearsal;

/// The devices, the solver and the store, as the policy sees them.
pub(super) trait Rehearser {
    type Mapping: Clone;

    /// Each task's device.
    fn devices(mapping: &Self::Mapping) -> &[DeviceId];

    /// The devices of each stage that has several.
    fn teams(_mapping: &Self::Mapping) -> &[DeviceSet] {
        &[]
    }

    fn best_single_device(&mut self) -> Option<Self::Mapping>;

    fn recall(&self, mapping: &Self::Mapping) -> Result<Option<Rehearsal>, Failure>;

    fn can_run(&self, mapping: &Self::Mapping) -> bool;

    /// `None` if the pass failed or was interrupted.
    fn run(&mut self, mapping: &Self::Mapping, last_period: Option<Nanos>) -> Option<Pass>;

    /// Maps at the paces that the lessons show, of which a later one overrides an earlier. With `kept`, the answer is
    /// that placement.
    fn map_again(
        &mut self,
        lessons: &[&Evidence<Self::Mapping>],
        kept: Option<&Self::Mapping>,
    ) -> Result<Self::Mapping, Failure>;
}

#[derive(Clone, Copy)]
pub(super) struct Rules {
    /// How many times the model may be mapped again.
    pub rounds: u8,
    /// Whether the user has given the placement, so that no other may replace it.
    pub is_fixed: bool,
}

pub(super) struct Decision<M> {
    pub verdict: Verdict<M>,
    /// The champion's comes first.
    pub evidence: Vec<Evidence<M>>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Verdict<M> {
    /// The answer at the corrected costs.
    Corrected(M),
    /// Some time did not repeat, so none is to be used or stored.
    Noisy { placements_run: usize },
    /// The champion could not be rehearsed.
    Unrehearsed,
}

/// A placement's confirmed time.
pub(super) struct Evidence<M> {
    pub mapping: M,
    pub rehearsal: Rehearsal,
    /// False if it is from the store.
    pub is_new: bool,
}

pub(super) fn decide<R: Rehearser>(
    rehearser: &mut R,
    champion: R::Mapping,
    rules: Rules,
) -> Result<Decision<R::Mapping>, Failure> {
    let mut inquiry = Inquiry { rehearser, rules, evidence: Vec::new() };
    let verdict = inquiry.decide(champion)?;
    Ok(Decision { verdict, evidence: inquiry.evidence })
}

struct Inquiry<'a, R: Rehearser> {
    rehearser: &'a mut R,
    rules: Rules,
    evidence: Vec<Evidence<R::Mapping>>,
}

/// How an attempt to get a placement's evidence ended.
enum Finding {
    Known,
    /// It needs a device that is not here.
    Unrunnable,
    Noisy,
    Halted,
}

impl<R: Rehearser> Inquiry<'_, R> {
    fn decide(&mut self, champion: R::Mapping) -> Result<Verdict<R::Mapping>, Failure> {
        if let Some(verdict) = self.open(champion)? {
            return Ok(verdict);
        }
        for round in 1..=self.rules.rounds {
            let proposal = self.rehearser.map_again(&lessons(&self.evidence, None), None)?;
            let has_come_back = self.period(&proposal).is_some();
            match self.examine(&proposal)? {
                Finding::Known => {}
                Finding::Unrunnable => return Ok(Verdict::Corrected(proposal)),
                Finding::Noisy => return Ok(Verdict::Noisy { placements_run: self.evidence.len() + 1 }),
                Finding::Halted => break,
            }
            if has_come_back || round == self.rules.rounds {
                let is_beaten = self.period(&proposal).is_some_and(|period| is_beaten(&self.evidence, period));
                if self.rules.is_fixed || !is_beaten {
                    return Ok(Verdict::Corrected(proposal));
                }
                break;
            }
        }
        self.fall_back().map(Verdict::Corrected)
    }

    /// Gets the champion's evidence, and that of the best single device, or the two would be compared at unlike
    /// costs. Returns a verdict if it cannot.
    fn open(&mut self, champion: R::Mapping) -> Result<Option<Verdict<R::Mapping>>, Failure> {
        let stored = self.rehearser.recall(&champion)?;
        if stored.is_none() && !self.rehearser.can_run(&champion) {
            return Ok(Some(Verdict::Unrehearsed));
        }
        let devices = R::devices(&champion);
        let is_spread = devices.iter().any(|device| *device != devices[0]) || !R::teams(&champion).is_empty();
        let rival = if is_spread { self.rehearser.best_single_device() } else { None };

        let finding = match (stored, &rival) {
            (Some(rehearsal), _) => {
                self.evidence.push(Evidence { mapping: champion, rehearsal, is_new: false });
                Finding::Known
            }
            (None, Some(rival)) if self.rehearser.recall(rival)?.is_none() && self.rehearser.can_run(rival) => {
                self.rehearse_anew(&[&champion, rival])
            }
            (None, _) => self.rehearse_anew(&[&champion]),
        };
        let finding = match (finding, &rival) {
            (Finding::Known, Some(rival)) => self.examine(rival)?,
            (finding, _) => finding,
        };
        Ok(match finding {
            Finding::Noisy => Some(Verdict::Noisy { placements_run: 1 + usize::from(rival.is_some()) }),
            Finding::Halted => Some(Verdict::Unrehearsed),
            Finding::Known | Finding::Unrunnable => None,
        })
    }

    fn rehearse_anew(&mut self, entrants: &[&R::Mapping]) -> Finding {
        let rehearsals = match hold_contest(self.rehearser, entrants) {
            Ok(rehearsals) => rehearsals,
            Err(finding) => return finding,
        };
        for (&mapping, rehearsal) in entrants.iter().zip(rehearsals) {
            self.evidence.push(Evidence { mapping: mapping.clone(), rehearsal, is_new: true });
        }
        Finding::Known
    }

    /// Gets a placement's evidence from what is known, from the store, or from a contest with the champion.
    fn examine(&mut self, challenger: &R::Mapping) -> Result<Finding, Failure> {
        if self.period(challenger).is_some() {
            return Ok(Finding::Known);
        }
        if let Some(rehearsal) = self.rehearser.recall(challenger)? {
            self.evidence.push(Evidence { mapping: challenger.clone(), rehearsal, is_new: false });
            return Ok(Finding::Known);
        }
        Ok(if !self.rehearser.can_run(challenger) {
            Finding::Unrunnable
        } else if self.rehearser.can_run(&self.evidence[0].mapping) {
            self.challenge(challenger)
        } else {
            self.rehearse_anew(&[challenger])
        })
    }

    fn challenge(&mut self, challenger: &R::Mapping) -> Finding {
        let champion = &mut self.evidence[0];
        let rehearsals = match hold_contest(self.rehearser, &[challenger, &champion.mapping]) {
            Ok(rehearsals) => rehearsals,
            Err(finding) => return finding,
        };
        let [rehearsal, again] = rehearsals.try_into().expect("each entrant has a rehearsal");
        let before = champion.rehearsal.period;
        let has_slowed = is_clearly_slower(again.period, before);
        if has_slowed && champion.is_new {
            return Finding::Noisy;
        }
        // The champion keeps its time unless the new one matters, so that the next command decides as this one did.
        let has_sped_up = is_clearly_slower(before, again.period);
        let decides_the_contest = again.period < before && is_clearly_slower(rehearsal.period, again.period);
        if has_slowed || has_sped_up || decides_the_contest {
            champion.rehearsal = again;
            champion.is_new = true;
        }
        self.evidence.push(Evidence { mapping: challenger.clone(), rehearsal, is_new: true });
        Finding::Known
    }

    /// The fastest placement that was rehearsed, at its own paces.
    fn fall_back(&mut self) -> Result<R::Mapping, Failure> {
        let eligible = if self.rules.is_fixed { &self.evidence[..1] } else { &self.evidence[..] };
        let fastest = eligible.iter().min_by_key(|evidence| evidence.rehearsal.period);
        let fastest = fastest.expect("the champion has been rehearsed");
        self.rehearser.map_again(&lessons(&self.evidence, Some(fastest)), Some(&fastest.mapping))
    }

    fn period(&self, mapping: &R::Mapping) -> Option<Nanos> {
        let is_same = |other| R::devices(other) == R::devices(mapping) && R::teams(other) == R::teams(mapping);
        let own = self.evidence.iter().find(|evidence| is_same(&evidence.mapping));
        own.map(|evidence| evidence.rehearsal.period)
    }
}

fn hold_contest<R: Rehearser>(rehearser: &mut R, entrants: &[&R::Mapping]) -> Result<Vec<Rehearsal>, Finding> {
    match contest::hold(entrants.len(), |entrant, last_period| rehearser.run(entrants[entrant], last_period)) {
        ContestEnd::Confirmed(rehearsals) => Ok(rehearsals),
        ContestEnd::Noisy => Err(Finding::Noisy),
        ContestEnd::Halted => Err(Finding::Halted),
    }
}

/// The evidence in the order in which it is learned. A beaten placement comes first, since its paces would otherwise
/// spoil the prediction for the placement that is chosen.
fn lessons<'a, M>(evidence: &'a [Evidence<M>], last: Option<&'a Evidence<M>>) -> Vec<&'a Evidence<M>> {
    let mut lessons: Vec<_> = evidence.iter().collect();
    lessons.sort_by_key(|lesson| !is_beaten(evidence, lesson.rehearsal.period));
    lessons.extend(last);
    lessons
}

fn is_beaten<M>(evidence: &[Evidence<M>], period: Nanos) -> bool {
    evidence.iter().any(|other| is_clearly_slower(period, other.rehearsal.period))
}

#[cfg(test)]
mod tests;
