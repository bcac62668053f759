//! Whether a bench computer can carry what the rig file asks for.

use std::collections::BTreeSet;
use std::time::Duration;

use rigd_base::limits;
use rigd_base::values::Size;

use super::{Finding, Table};
use crate::expression::{Expression, Piece, Template};
use crate::file::RigFile;
use crate::model::{Line, Model};

/// An expression's term costs about as much as this many looks at a message.
const TERM_COST: f64 = 4.0;
/// About how long a number is when it is printed.
const VALUE_BYTES: usize = 8;

pub(crate) fn findings(rig: &RigFile) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut top = Table { path: &[], findings: &mut findings };
    let models = || rig.models.values().map(|model| &**model);
    let frames: f64 = models().map(frame_rate).sum();
    let text: f64 = models().map(text_rate).sum();
    let outputs = models().map(|model| model.outputs.len()).sum();
    let inputs = models().map(|model| model.inputs.len()).sum();
    let work: f64 = models().map(|model| work_rate(model, outputs, inputs)).sum();
    if frames > limits::ECU_FRAME_RATE {
        let most = limits::ECU_FRAME_RATE;
        let problem = format!(
            "together they send {frames:.0} frames a second, and the limit is {most}; give their \
             outputs a longer `period`"
        );
        top.report("ecu", problem);
    } else if text > limits::ECU_TEXT_RATE as f64 {
        let (text, most) = (Size(text as u64), Size(limits::ECU_TEXT_RATE));
        let problem = format!(
            "together they can print {text} a second, and the limit is {most}; give their lines a \
             longer `every`, or them a longer `step`"
        );
        top.report("ecu", problem);
    } else if work > limits::ECU_WORK_RATE {
        let times = work / limits::ECU_WORK_RATE;
        let problem = format!(
            "together they compute {times:.1} times as much as rigd does in real time; give them a \
             longer `step`, and their outputs a longer `period`"
        );
        top.report("ecu", problem);
    }

    let held = rig.catalog.bytes_in_memory() + models().map(bytes_in_memory).sum::<usize>();
    if held as u64 > rig.limits.memory.0 / 2 {
        let (held, budget) = (Size(held as u64), rig.limits.memory);
        let problem = format!(
            "the rig's DBCs and virtual ECUs take {held}, which is more than half of {budget}; \
             raise this, or use smaller DBCs"
        );
        Table { path: &["limits"], findings: &mut findings }.report("memory", problem);
    }
    findings
}

fn per_second(period: Duration) -> f64 {
    1.0 / period.as_secs_f64()
}

fn frame_rate(model: &Model) -> f64 {
    model.outputs.iter().map(|output| per_second(output.period)).sum()
}

fn lines(model: &Model) -> impl Iterator<Item = &Line> {
    model.console.iter().flat_map(|console| &console.lines)
}

/// The most that its console can print unasked. A condition can come true at every other step.
fn text_rate(model: &Model) -> f64 {
    let prompt = model.console.as_ref().map_or(0, |console| console.prompt.len());
    let rate = |line: &Line| {
        let by_condition = line.when.as_ref().map(|_| 2 * model.step);
        let shortest = line.every.into_iter().chain(by_condition).min();
        shortest.map_or(0.0, |period| per_second(period.max(model.step)))
    };
    lines(model).map(|line| (length(&line.text.parsed) + prompt) as f64 * rate(line)).sum()
}

fn length(template: &Template) -> usize {
    let of_piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.len(),
        _ => VALUE_BYTES,
    };
    template.0.iter().map(of_piece).sum()
}

fn terms(expression: &Expression) -> usize {
    match expression {
        Expression::Call(_, arguments) => 1 + arguments.iter().map(terms).sum::<usize>(),
        _ => 1,
    }
}

/// How many looks at a message it costs in a second. Whenever something is due, all the rig's
/// `outputs` are looked at, and each frame is shown to all its `inputs`.
fn work_rate(model: &Model, outputs: usize, inputs: usize) -> f64 {
    let state = model.state.iter().map(|(_, value)| value);
    let delays = model.delays.iter().map(|delay| &delay.value);
    let codes = model.trouble_codes.iter().map(|(_, when)| when);
    let conditions = model.outputs.iter().flat_map(|output| &output.when).chain(&model.sleep);
    let stepped = state
        .chain(conditions)
        .chain(delays)
        .chain(codes)
        .chain(lines(model).flat_map(|line| &line.when));
    let stepped: usize = stepped.map(|value| terms(&value.parsed)).sum();
    let sent = model.outputs.iter().map(|output| {
        let computed: usize = output.signals.iter().map(|(_, value)| terms(&value.parsed)).sum();
        let terms = computed + output.message.signals.len();
        (TERM_COST * terms as f64 + inputs as f64) * per_second(output.period)
    });
    let rhythms = model.outputs.iter().map(|output| (output.period, output.offset));
    let rhythms = BTreeSet::from_iter(rhythms).into_iter().map(|(period, _)| period);
    let times_due: f64 = rhythms.chain([model.step]).map(per_second).sum();
    TERM_COST * stepped as f64 * per_second(model.step)
        + sent.sum::<f64>()
        + times_due * (outputs + model.inputs.len()) as f64
}

/// A model has a copy of each of its messages, and the ECU that runs it has the delays' values.
fn bytes_in_memory(model: &Model) -> usize {
    let inputs = model.inputs.iter().map(|input| &input.message);
    let messages = inputs.chain(model.outputs.iter().map(|output| &output.message));
    let delayed: usize = model.delays.iter().map(|delay| delay.steps).sum();
    messages.map(|message| message.bytes_in_memory()).sum::<usize>() + delayed * size_of::<f64>()
}
