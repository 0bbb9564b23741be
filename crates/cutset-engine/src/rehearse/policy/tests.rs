//! The policy against a machine and a solver that follow a script.

use std::collections::HashMap;

use super::*;
use crate::rehearse::contest::tests::{pass, rehearsal};

/// The device of each of three tasks.
type Devices = [DeviceId; 3];

const A: DeviceId = DeviceId(0);
const B: DeviceId = DeviceId(1);

const CHAMPION: Devices = [A, B, B];
const OTHER_SPLIT: Devices = [A, A, B];
const SINGLE: Devices = [A, A, A];
/// It uses a device that is not present.
const ABSENT: Devices = [A, A, DeviceId(9)];
const RULES: Rules = Rules { rounds: 3, is_fixed: false };

#[derive(Default)]
struct Scripted {
    /// The periods of each placement's passes, negative where disturbed. A pass past the end fails.
    passes: HashMap<Devices, Vec<i64>>,
    stored: HashMap<Devices, Nanos>,
    /// The solver's answers. It repeats the last.
    proposals: Vec<Devices>,
    ran: Vec<Devices>,
    /// What the last solve was taught.
    lessons: Vec<(Devices, Nanos)>,
}

impl Rehearser for Scripted {
    type Mapping = Devices;

    fn devices(mapping: &Devices) -> &[DeviceId] {
        mapping
    }

    fn best_single_device(&mut self) -> Option<Devices> {
        Some(SINGLE)
    }

    fn recall(&self, mapping: &Devices) -> Result<Option<Rehearsal>, Failure> {
        Ok(self.stored.get(mapping).copied().map(rehearsal))
    }

    fn can_run(&self, mapping: &Devices) -> bool {
        *mapping != ABSENT
    }

    fn run(&mut self, mapping: &Devices, _: Option<Nanos>) -> Option<Pass> {
        let earlier = self.ran.iter().filter(|ran| *ran == mapping).count();
        self.ran.push(*mapping);
        self.passes.get(mapping)?.get(earlier).copied().map(pass)
    }

    fn map_again(&mut self, lessons: &[&Evidence<Devices>], kept: Option<&Devices>) -> Result<Devices, Failure> {
        self.lessons = lessons.iter().map(|lesson| (lesson.mapping, lesson.rehearsal.period)).collect();
        Ok(match kept {
            Some(kept) => *kept,
            None if self.proposals.len() > 1 => self.proposals.remove(0),
            None => self.proposals[0],
        })
    }
}

impl Scripted {
    fn new(passes: &[(Devices, &[i64])], proposals: &[Devices]) -> Self {
        let passes = passes.iter().map(|(devices, periods)| (*devices, periods.to_vec())).collect();
        Self { passes, proposals: proposals.to_vec(), ..Self::default() }
    }

    fn with_stored(self, stored: &[(Devices, Nanos)]) -> Self {
        Self { stored: stored.iter().copied().collect(), ..self }
    }

    fn verdict(&mut self, rules: Rules) -> Verdict<Devices> {
        decide(self, CHAMPION, rules).unwrap().verdict
    }
}

fn new_evidence(decision: &Decision<Devices>) -> Vec<(Devices, Nanos)> {
    let new = decision.evidence.iter().filter(|evidence| evidence.is_new);
    new.map(|evidence| (evidence.mapping, evidence.rehearsal.period)).collect()
}

#[test]
fn a_champion_that_comes_back_is_rehearsed_once_beside_the_single_device() {
    let mut machine = Scripted::new(&[(CHAMPION, &[100, 102]), (SINGLE, &[195, 190])], &[CHAMPION]);
    let decision = decide(&mut machine, CHAMPION, RULES).unwrap();
    assert_eq!(decision.verdict, Verdict::Corrected(CHAMPION));
    assert_eq!(machine.ran, [CHAMPION, SINGLE, CHAMPION, SINGLE]);
    assert_eq!(new_evidence(&decision), [(CHAMPION, 100), (SINGLE, 190)]);
}

#[test]
fn one_disturbed_pass_teaches_nothing() {
    let mut machine = Scripted::new(&[(CHAMPION, &[400, 100, 101]), (SINGLE, &[190; 3])], &[CHAMPION]);
    machine.verdict(RULES);
    assert_eq!(machine.lessons, [(SINGLE, 190), (CHAMPION, 100)]);
}

#[test]
fn a_busy_machine_corrects_nothing() {
    let mut machine = Scripted::new(&[(CHAMPION, &[-400; 5]), (SINGLE, &[-190; 5])], &[SINGLE]);
    assert_eq!(machine.verdict(RULES), Verdict::Noisy { placements_run: 2 });
    assert_eq!(machine.lessons, []);
}

#[test]
fn a_proposal_is_rehearsed_beside_the_champion_and_accepted_unless_clearly_slower() {
    for (period, winner) in [(80, OTHER_SPLIT), (108, OTHER_SPLIT), (115, CHAMPION)] {
        for rounds in [1, 3] {
            let passes = [(CHAMPION, &[100; 4][..]), (SINGLE, &[190; 2]), (OTHER_SPLIT, &[period; 2])];
            let mut machine = Scripted::new(&passes, &[OTHER_SPLIT]);
            assert_eq!(machine.verdict(Rules { rounds, ..RULES }), Verdict::Corrected(winner), "{period}, {rounds}");
            assert_eq!(machine.ran[4..], [OTHER_SPLIT, CHAMPION, OTHER_SPLIT, CHAMPION]);
            if rounds > 1 {
                assert_eq!(machine.lessons.last().unwrap().0, winner, "the winner's paces count");
            }
        }
    }
}

#[test]
fn a_single_device_that_was_clearly_slower_is_not_chosen() {
    let mut machine = Scripted::new(&[(CHAMPION, &[100; 2]), (SINGLE, &[193; 2])], &[SINGLE]);
    assert_eq!(machine.verdict(RULES), Verdict::Corrected(CHAMPION));
}

#[test]
fn a_single_device_that_was_faster_is_chosen_unless_the_placement_is_the_users() {
    let machine = || Scripted::new(&[(CHAMPION, &[100; 2]), (SINGLE, &[60; 2])], &[CHAMPION]);
    assert_eq!(machine().verdict(RULES), Verdict::Corrected(SINGLE));
    assert_eq!(machine().verdict(Rules { is_fixed: true, ..RULES }), Verdict::Corrected(CHAMPION));
}

#[test]
fn a_champion_that_slows_down_between_contests_shows_noise() {
    let passes = [(CHAMPION, &[100, 100, 150, 150][..]), (SINGLE, &[190; 2]), (OTHER_SPLIT, &[120; 2])];
    assert_eq!(Scripted::new(&passes, &[OTHER_SPLIT]).verdict(RULES), Verdict::Noisy { placements_run: 3 });
}

#[test]
fn stored_evidence_gives_the_same_answer_without_a_run() {
    let stored = [(CHAMPION, 100), (SINGLE, 190), (OTHER_SPLIT, 130)];
    let mut machine = Scripted::new(&[], &[OTHER_SPLIT]).with_stored(&stored);
    let decision = decide(&mut machine, CHAMPION, RULES).unwrap();
    assert_eq!(decision.verdict, Verdict::Corrected(CHAMPION));
    assert!(machine.ran.is_empty() && new_evidence(&decision).is_empty());
}

#[test]
fn a_stored_time_that_does_not_repeat_is_replaced() {
    for stored in [400, 50] {
        let mut machine = Scripted::new(&[(CHAMPION, &[100; 2]), (OTHER_SPLIT, &[150; 2])], &[OTHER_SPLIT])
            .with_stored(&[(CHAMPION, stored), (SINGLE, 190)]);
        let decision = decide(&mut machine, CHAMPION, RULES).unwrap();
        assert_eq!(decision.verdict, Verdict::Corrected(CHAMPION));
        assert_eq!(new_evidence(&decision), [(CHAMPION, 100), (OTHER_SPLIT, 150)]);
    }
}

#[test]
fn a_proposal_is_judged_by_the_champions_time_beside_it() {
    let passes = [(CHAMPION, &[100, 100, 92, 92][..]), (SINGLE, &[190; 2]), (OTHER_SPLIT, &[108; 2])];
    assert_eq!(Scripted::new(&passes, &[OTHER_SPLIT]).verdict(RULES), Verdict::Corrected(CHAMPION));
}

#[test]
fn a_proposal_whose_rehearsal_halts_is_not_taken_on_trust() {
    let mut machine = Scripted::new(&[(CHAMPION, &[100; 4]), (SINGLE, &[190; 2])], &[OTHER_SPLIT]);
    assert_eq!(machine.verdict(RULES), Verdict::Corrected(CHAMPION));
    assert_eq!(Scripted::new(&[], &[OTHER_SPLIT]).verdict(RULES), Verdict::Unrehearsed);
}

#[test]
fn a_placement_on_an_absent_device_is_not_run() {
    let mut machine = Scripted::new(&[(CHAMPION, &[100; 2]), (SINGLE, &[190; 2])], &[ABSENT]);
    assert_eq!(machine.verdict(RULES), Verdict::Corrected(ABSENT));
    assert_eq!(decide(&mut machine, ABSENT, RULES).unwrap().verdict, Verdict::Unrehearsed);
    assert!(!machine.ran.contains(&ABSENT));
}
