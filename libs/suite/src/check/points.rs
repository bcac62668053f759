//! What a plan keeps of a sweep. The steps of all its points would not fit in memory together.

use std::collections::BTreeMap;
use std::sync::Arc;

use rigd_api::ops::Request;
use rigd_rigfile::RigFile;
use rigd_sim::simulation::can_simulate;

use super::translator::Translator;
use super::{Findings, steps_of};
use crate::manifest::products::Products;
use crate::manifest::{Block, Declared, Files};
use crate::plan::{MakePoint, Place, Point, Step, Sweep, Test};

/// All that is asked about a point before its turn. Points that agree in it are alike.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    skipped: Option<String>,
    unjudged: Option<String>,
    is_blocked: bool,
    asserts_something: bool,
    only_records: bool,
    steps: Vec<StepShape>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct StepShape {
    place: Place,
    tool: Option<&'static str>,
    can_simulate: bool,
    product: Option<String>,
}

impl Shape {
    fn of(test: &Test) -> Self {
        let step = |step: &Step| StepShape {
            place: step.place.clone(),
            tool: step.request().map(|request| request.spec().name),
            can_simulate: step.request().is_none_or(can_simulate),
            product: match step.request() {
                Some(Request::Measure(measure)) => {
                    measure.product.as_ref().map(|product| product.id.0.clone())
                }
                _ => None,
            },
        };
        Self {
            skipped: test.skipped.clone(),
            unjudged: test.unjudged.clone(),
            is_blocked: test.blocked.is_some(),
            asserts_something: test.asserts_something(),
            only_records: test.only_records(),
            steps: test.all_steps().map(step).collect(),
        }
    }
}

/// The points of one sweep that have been checked.
#[derive(Default)]
pub(super) struct Checked {
    /// The first point of each shape.
    firsts: Vec<Test>,
    index_of: BTreeMap<Shape, usize>,
    points: Vec<Point>,
}

/// What the points of a manifest's sweeps are made from.
pub(super) struct Materials {
    pub blocks: BTreeMap<String, Block>,
    pub files: Files,
    pub products: Products,
    pub rig: Option<Arc<RigFile>>,
}

struct Template {
    test: Declared,
    materials: Arc<Materials>,
}

impl Checked {
    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    pub fn add(&mut self, point: Test) {
        let id = point.id.as_str().into();
        let like = *self.index_of.entry(Shape::of(&point)).or_insert_with(|| {
            self.firsts.push(point);
            self.firsts.len() - 1
        });
        self.points.push(Point { id, like });
    }

    /// The tests that stand for the points of `test` in a plan.
    pub fn into_tests(self, test: &Declared, materials: &Arc<Materials>) -> Vec<Test> {
        let sweep = Arc::new(Sweep {
            id: test.id.clone(),
            name: test.about.name.clone(),
            points: self.points.into(),
            template: Box::new(Template { test: test.clone(), materials: Arc::clone(materials) }),
        });
        let of_sweep = |first| Test { point_of: Some(Arc::clone(&sweep)), ..first };
        self.firsts.into_iter().map(of_sweep).collect()
    }
}

impl MakePoint for Template {
    fn make(&self, number: usize, is_blocked: bool) -> Test {
        let Materials { blocks, files, products, rig } = &*self.materials;
        let mut findings = Findings::default();
        let point = self.test.point(number, blocks, &mut findings.mistakes);
        let mut translator = Translator::new(files, products.clone(), &mut findings);
        (translator.rig, translator.has_passed) = (rig.as_deref(), !is_blocked);
        let test = steps_of(&point, &mut translator);
        // A step with a mistake is left out, and the point could then pass without it.
        assert!(findings.mistakes.is_empty(), "a point has changed: {}", findings.mistakes);
        test
    }
}
