//! Which statements can run.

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
    /// With the value of its last expression.
    pub(super) fn run(&mut self, code: &Code) -> (Flow, Value) {
        let flow = match code {
            Code::Sequence(all) => {
                let mut last = (Flow::GoesOn, Value::default());
                for it in all {
                    if last.0 == Flow::GoesOn || matches!(it, Code::Labelled(_)) {
                        last = self.run(it);
                    }
                }
                return last;
            }
            Code::If { condition, then, otherwise } => {
                let condition = self.value(condition);
                return match condition.number {
                    Some(0) => self.run(otherwise),
                    Some(_) => self.run(then),
                    None => {
                        let (one, other) =
                            (self.maybe(&condition, then), self.maybe(&condition, otherwise));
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
                if value.inputs.is_empty() {
                    value.inputs = self.frame.guards.clone();
                }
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
        let result = self.run(code);
        self.branch = branch;
        self.frame.guards.truncate(guards);
        result
    }

    /// A function that serves any signal often switches on the id, and only that case is its caller's.
    fn switch(&mut self, subject: &Code, cases: &[(Option<Code>, Code)]) -> Flow {
        let subject = self.value(subject);
        let fits = |(label, _): &(Option<Code>, Code)| match label {
            Some(label) => subject.equals(&self.value(label)),
            None => Some(false),
        };
        let Some(fitting) = cases.iter().map(fits).collect::<Option<Vec<bool>>>() else {
            cases.iter().for_each(|(_, body)| drop(self.maybe(&subject, body)));
            return Flow::GoesOn;
        };
        let default = || cases.iter().position(|(label, _)| label.is_none());
        let first = fitting.iter().position(|&it| it).or_else(default).unwrap_or(cases.len());
        let mut flows = cases[first..].iter().map(|(_, body)| self.run(body).0);
        flows
            .find(|&it| it != Flow::GoesOn)
            .filter(|&it| it != Flow::Breaks)
            .unwrap_or(Flow::GoesOn)
    }
}
