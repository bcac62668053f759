//! From text to an [`Expression`], or to a sentence about what is wrong with it.

use std::time::Duration;

use evalexpr::{EvalexprError, Node, Operator, Value};
use rigd_base::values::Span;
use rigd_base::{limits, suggest};

use super::{Expression, Function, Slot};

/// What an ECU knows about a message that it receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Age,
    Heard,
    Valid,
    TimedOut,
    BadChecksum,
    BadCounter,
    Rejected,
}

impl Flag {
    pub const ALL: [(&str, Self); 7] = [
        ("age", Self::Age),
        ("heard", Self::Heard),
        ("valid", Self::Valid),
        ("timed_out", Self::TimedOut),
        ("bad_checksum", Self::BadChecksum),
        ("bad_counter", Self::BadCounter),
        ("rejected", Self::Rejected),
    ];
}

/// Gives names their meaning.
pub trait Scope {
    fn value(&mut self, name: &str) -> Result<Expression, String>;
    fn flag(&mut self, flag: Flag, message: &str) -> Result<Slot, String>;
    /// The slot that holds `value` as it was `by` ago, or one step ago if `by` is `None`.
    fn delayed(&mut self, value: Expression, by: Option<Duration>) -> Result<Slot, String>;
}

/// Each function, with the way to call it, which also gives the number of its arguments.
static FUNCTIONS: [(&str, Function, &[&str]); 14] = [
    ("if", Function::If, &["condition", "then", "else"]),
    ("min", Function::Min, &["a", "b"]),
    ("max", Function::Max, &["a", "b"]),
    ("clamp", Function::Clamp, &["x", "least", "most"]),
    ("abs", Function::Abs, &["x"]),
    ("floor", Function::Floor, &["x"]),
    ("ceil", Function::Ceil, &["x"]),
    ("round", Function::Round, &["x"]),
    ("sqrt", Function::Sqrt, &["x"]),
    ("exp", Function::Exp, &["x"]),
    ("ln", Function::Ln, &["x"]),
    ("sin", Function::Sin, &["x"]),
    ("cos", Function::Cos, &["x"]),
    ("swing", Function::Swing, &["time", "period"]),
];

const NO_OPERATOR: &str =
    "two values have no operator between them; there are + - * / % ^ == != < <= > >= && || and !";
const NO_VALUE: &str = "a value is missing";

impl Expression {
    pub fn parse(text: &str, scope: &mut dyn Scope) -> Result<Self, String> {
        check_size(text)?;
        if text.contains(['?', ';']) {
            return Err("an expression has no `?` or `;`; choose with if(condition, a, b)".into());
        } else if text.contains("//") || text.contains("/*") {
            return Err("an expression has no `//` or `/*`; floor(a / b) rounds down".into());
        }
        // evalexpr would read `* 2 3` as a product.
        let mut operands = text.split(['(', ',']).map(str::trim_start);
        if operands.any(|operand| operand.starts_with(['+', '*', '/', '%', '^', '<', '>'])) {
            return Err(format!("{NO_VALUE} before an operator"));
        }
        let tree = evalexpr::build_operator_tree(text).map_err(|error| match error {
            EvalexprError::UnmatchedLBrace => "a `(` is not closed".to_owned(),
            EvalexprError::UnmatchedRBrace => "a `)` closes nothing".to_owned(),
            EvalexprError::UnmatchedPartialToken { .. } => "write `&&` and `||` in full".to_owned(),
            EvalexprError::AppendedToLeafNode | EvalexprError::MissingOperatorOutsideOfBrace => {
                NO_OPERATOR.to_owned()
            }
            other => other.to_string(),
        })?;
        lower(&tree, scope)
    }
}

/// Parsing and evaluating recurse, so these limits bound the stack.
fn check_size(text: &str) -> Result<(), String> {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
        Some(*depth)
    });
    let most = if text.len() > limits::EXPRESSION_BYTES {
        format!("{} characters", limits::EXPRESSION_BYTES)
    } else if depths.max() > Some(limits::EXPRESSION_DEPTH) {
        format!("{} levels of parentheses", limits::EXPRESSION_DEPTH)
    } else if text.matches(|c| "+-*/%^<>=!&|".contains(c)).count() > limits::EXPRESSION_OPERATORS {
        format!("{} operator characters", limits::EXPRESSION_OPERATORS)
    } else {
        return Ok(());
    };
    Err(format!("an expression has at most {most}; give a part of it a name under `state`"))
}

fn without_parentheses(mut node: &Node) -> &Node {
    while let (Operator::RootNode, [inner]) = (node.operator(), node.children()) {
        node = inner;
    }
    node
}

fn lower(node: &Node, scope: &mut dyn Scope) -> Result<Expression, String> {
    let node = without_parentheses(node);
    let count = match node.operator() {
        Operator::Const { value } => return number(value).map(Expression::Number),
        Operator::VariableIdentifierRead { identifier } => return scope.value(identifier),
        Operator::FunctionIdentifier { identifier } => return call(identifier, node, scope),
        Operator::Neg | Operator::Not => 1,
        Operator::Add | Operator::Sub | Operator::Mul | Operator::Div | Operator::Mod => 2,
        Operator::Exp | Operator::And | Operator::Or => 2,
        _ if is_comparison(node) => 2,
        Operator::RootNode if node.children().is_empty() => return Err(NO_VALUE.into()),
        Operator::RootNode => return Err(NO_OPERATOR.into()),
        Operator::Tuple => return Err("a comma belongs in a call; write 0.5 with a point".into()),
        _ => return Err("an expression cannot assign; compare with `==`".into()),
    };
    if node.children().len() != count {
        return Err(format!("{NO_VALUE} beside `{}`", node.operator()));
    } else if is_comparison(node) && node.children().iter().any(is_comparison) {
        return Err("comparisons do not chain; write `a < b && b < c`".into());
    } else if is_power(node) && node.children().iter().any(is_power) {
        return Err("powers do not chain; write `a ^ (b ^ c)` or `(a ^ b) ^ c`".into());
    }
    apply(Function::Operator(node.operator().clone()), node.children(), scope)
}

fn is_power(node: &Node) -> bool {
    matches!(node.operator(), Operator::Exp)
}

fn is_comparison(node: &Node) -> bool {
    use Operator::{Eq, Geq, Gt, Leq, Lt, Neq};
    matches!(node.operator(), Eq | Neq | Lt | Leq | Gt | Geq)
}

fn number(value: &Value) -> Result<f64, String> {
    match value {
        Value::Int(number) => Ok(*number as f64),
        Value::Float(number) if number.is_finite() => Ok(*number),
        Value::Boolean(truth) => Ok(f64::from(*truth)),
        other => Err(format!("{other} is not a finite number")),
    }
}

fn apply(function: Function, to: &[Node], scope: &mut dyn Scope) -> Result<Expression, String> {
    let arguments: Result<_, _> = to.iter().map(|node| lower(node, scope)).collect();
    Ok(Expression::Call(function, arguments?))
}

fn call(name: &str, node: &Node, scope: &mut dyn Scope) -> Result<Expression, String> {
    let list = match node.children() {
        [list] if *list.operator() == Operator::RootNode => without_parentheses(list),
        _ => return Err(format!("after `{name}`, {NO_OPERATOR}")),
    };
    let is_list = *list.operator() == Operator::Tuple;
    let arguments = if is_list { list.children() } else { std::slice::from_ref(list) };
    let misuse = |takes: &str| Err(format!("call it as {name}({takes})"));
    if let Some((_, function, takes)) = FUNCTIONS.iter().find(|(known, ..)| *known == name) {
        if takes.len() != arguments.len() {
            return misuse(&takes.join(", "));
        }
        return apply(function.clone(), arguments, scope);
    } else if let Some((_, flag)) = Flag::ALL.iter().find(|(known, _)| *known == name) {
        let Operator::VariableIdentifierRead { identifier } = list.operator() else {
            return misuse("Message");
        };
        return scope.flag(*flag, identifier).map(Expression::Slot);
    }
    let (value, by) = match (name, arguments) {
        ("previous", [value]) => (value, None),
        ("previous", _) => return misuse("x"),
        ("delay", [value, by]) => (value, Some(duration(without_parentheses(by))?)),
        ("delay", _) => return misuse("x, 20ms"),
        _ => {
            let known = FUNCTIONS.iter().map(|function| function.0);
            let known = known.chain(Flag::ALL.map(|flag| flag.0));
            let guess = suggest::did_you_mean(name, known.chain(["delay", "previous"]));
            return Err(format!("there is no function `{name}`{guess}"));
        }
    };
    let value = lower(value, scope)?;
    scope.delayed(value, by).map(Expression::Slot)
}

fn duration(node: &Node) -> Result<Duration, String> {
    let text = match node.operator() {
        Operator::Const { value: Value::String(text) }
        | Operator::VariableIdentifierRead { identifier: text } => text.clone(),
        Operator::Const { value } => value.to_string(),
        _ => String::new(),
    };
    let span = text.parse().map(|Span(duration)| duration);
    span.map_err(|_| "a delay is a fixed time, such as 20ms or 0.02".to_owned())
}
