//! Which statements can run.

use super::bits::Bits;
use super::{Value, Walker, extend};
use crate::program::Code;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flow {
    GoesOn,
    Breaks,
    Jumps,
    Returns,
}

impl Walker<'_, '_> {
    /// Walks `code`, and also returns the value of its last expression.
    pub(super) fn run(&mut self, code: &Code) -> (Flow, Value) {
        let flow = match code {
            Code::Sequence(all) => {
                let (mut last, received) =
                    ((Flow::GoesOn, Value::default()), self.received.clone());
                for statement in all {
                    if last.0 == Flow::GoesOn || matches!(statement, Code::Labelled(_)) {
                        last = self.run(statement);
                    }
                }
                self.received = received;
                return last;
            }
            Code::If { condition, then, otherwise } => {
                let condition = self.value(condition);
                let Bits { if_true, if_false, .. } = &condition.bits;
                return match condition.number {
                    Some(0) => self.receiving(if_false, |walker| walker.run(otherwise)),
                    Some(_) => self.receiving(if_true, |walker| walker.run(then)),
                    None => {
                        let one = self.receiving(if_true, |walker| walker.maybe(&condition, then));
                        let other =
                            self.receiving(if_false, |walker| walker.maybe(&condition, otherwise));
                        // What follows `if (id != BRAKE) return;` handles that frame.
                        if one.0 != Flow::GoesOn && !if_false.is_empty() {
                            self.received = if_false[..].into();
                        }
                        let mut value = one.1.or(&other.1);
                        if value.inputs.is_empty() {
                            value.inputs = condition.inputs;
                        }
                        (one.0.min(other.0), value)
                    }
                };
            }
            Code::Loop { condition, body } => {
                if self.value(condition).number != Some(0) {
                    self.maybe(&Value::default(), body);
                }
                Flow::GoesOn
            }
            Code::Switch(subject, cases) => self.switch(subject, cases),
            Code::Labelled(inner) => self.maybe(&Value::default(), inner).0,
            Code::Return(inner) => {
                let mut value = self.value(inner);
                value.inputs = self.causes(&value);
                self.frame.returned = Some(match self.frame.returned.take() {
                    Some(earlier) => earlier.or(&value),
                    None => value,
                });
                Flow::Returns
            }
            Code::Break => Flow::Breaks,
            Code::Jump => Flow::Jumps,
            _ => return (Flow::GoesOn, self.value(code)),
        };
        (flow, Value::default())
    }

    fn maybe(&mut self, condition: &Value, code: &Code) -> (Flow, Value) {
        let (branch, guards) = (self.branch, self.frame.guards.len());
        self.branches += 1;
        self.branch = self.branches;
        extend(&mut self.frame.guards, &condition.inputs);
        let result = self.receiving(&[], |walker| walker.run(code));
        self.branch = branch;
        self.frame.guards.truncate(guards);
        result
    }

    /// A function that serves any signal often switches on the id. Only that case is its caller's.
    fn switch(&mut self, subject: &Code, cases: &[(Option<Code>, Code)]) -> Flow {
        let subject = self.value(subject);
        let labels = Vec::from_iter(
            cases.iter().map(|(label, _)| label.as_ref().map(|label| self.value(label))),
        );
        let fits = |label: &Option<Value>| {
            label.as_ref().map_or(Some(false), |label| subject.equals(label))
        };
        let Some(fitting) = labels.iter().map(fits).collect::<Option<Vec<bool>>>() else {
            let mut frames = Vec::new();
            for (label, (_, body)) in labels.iter().zip(cases) {
                let frame = label.as_ref().and_then(|label| self.tested_frame(&subject, label));
                extend(&mut frames, frame.as_slice());
                if self.receiving(&frames, |walker| walker.maybe(&subject, body)).0 != Flow::GoesOn
                {
                    frames.clear();
                }
            }
            return Flow::GoesOn;
        };
        let default = || cases.iter().position(|(label, _)| label.is_none());
        let first = fitting.iter().position(|&fits| fits).or_else(default).unwrap_or(cases.len());
        let label = labels.get(first).and_then(Option::as_ref);
        let frame = label.and_then(|label| self.tested_frame(&subject, label));
        let mut flows = (cases[first..].iter())
            .map(|(_, body)| self.receiving(frame.as_slice(), |walker| walker.run(body).0));
        flows
            .find(|&flow| flow != Flow::GoesOn)
            .filter(|&flow| flow != Flow::Breaks)
            .unwrap_or(Flow::GoesOn)
    }
}
