//! Fitting a manifest to a rig: every step is checked as the gate would, before anything is driven.

mod calls;
mod crucihil;
mod deadlines;
mod faults;
mod hardware;
mod measures;
mod points;
mod steps;
mod translator;
mod variants;

use std::cell::LazyCell;
use std::sync::Arc;

use rigd_base::limits;
use rigd_rigfile::RigFile;
use serde_json::Value;

pub(crate) use self::crucihil::STEPS as CRUCIHIL_STEPS;
pub(crate) use self::faults::CRUCIHIL_FAULTS;
use self::points::{Checked, Materials};
pub(crate) use self::steps::SLEEP;
use self::translator::Translator;
use self::variants::is_for;
use crate::manifest::{Declared, Files, Manifest, Problems, Written, sweeps};
use crate::plan::{Action, Place, Step, Suite, Test};
use crate::retry;

/// All that can be said of a manifest without running it.
#[derive(Debug, Default)]
pub struct Findings {
    /// No run begins if there is one of these.
    pub mistakes: Problems,
    /// Why tests would be `blocked` on this rig.
    pub blocked: Problems,
    /// The tests that assert nothing, and the limits that judge nothing. They would be an `error`.
    pub unjudged: Problems,
    pub warnings: Problems,
}

impl Findings {
    /// Whatever keeps the suite from passing.
    pub fn problems(&self) -> Problems {
        let mut all = self.mistakes.clone();
        all.append(&self.blocked);
        all.append(&self.unjudged);
        all
    }
}

/// The suites of one run, or all of their mistakes.
pub fn load(
    paths: &[impl AsRef<str>],
    files: &Files,
    rig: &Arc<RigFile>,
) -> Result<Vec<Suite>, Problems> {
    let mut suites = Vec::<Suite>::new();
    let mut mistakes = Problems::default();
    let (mut size, mut swept) = (0, 0);
    for path in paths.iter().map(|path| Files::name_of(path.as_ref())) {
        if suites.iter().any(|suite| suite.path == path) {
            continue;
        }
        let manifest = Manifest::parse(&path, files);
        let start = Place { file: path.into(), line: 1 };
        size += manifest.tests.iter().map(|test| 1 + test.all_steps().count()).sum::<usize>();
        if size > limits::SUITE_STEPS {
            let most = limits::SUITE_STEPS;
            mistakes.add(&start, format!("a run has at most {most} tests and steps; split it"));
            break;
        }
        swept += manifest.tests.iter().map(Declared::swept_steps).sum::<usize>();
        if swept > limits::SWEEP_STEPS && manifest.problems.is_empty() {
            mistakes.add(&start, sweeps::too_many_steps());
            break;
        }
        if let Some(foreign) = &manifest.foreign {
            let problem = format!("{} runs these tests: use `hilctl run`", foreign.framework);
            mistakes.add(&foreign.place, problem);
        }
        check_name(&manifest, suites.iter().map(|other| (&other.name, &other.path)), &mut mistakes);
        let (suite, findings) = fit(&manifest, files, rig);
        mistakes.append(&findings.mistakes);
        suites.push(suite);
    }
    mistakes.or(suites)
}

/// A suite of one test, which has these steps.
pub fn inline(steps: &[Value], rig: &Arc<RigFile>) -> Result<Suite, Problems> {
    let (suite, findings) = fit(&Manifest::of_steps(steps), &Files::default(), rig);
    findings.mistakes.or(suite)
}

/// With no rig, the names of its resources, messages and signals go unchecked.
pub fn findings(manifests: &[Manifest], files: &Files, rig: Option<&Arc<RigFile>>) -> Findings {
    let mut all = Findings::default();
    for (index, manifest) in manifests.iter().enumerate() {
        let earlier = manifests[..index].iter().map(|other| (&other.name, &other.path));
        check_name(manifest, earlier, &mut all.mistakes);
        let (_, _, findings) = tests_of(manifest, files, rig);
        all.mistakes.append(&findings.mistakes);
        all.blocked.append(&findings.blocked);
        all.unjudged.append(&findings.unjudged);
        all.warnings.append(&findings.warnings);
    }
    all
}

/// The history knows a test by its suite's name. `others` are names with their paths.
fn check_name<'a>(
    manifest: &Manifest,
    mut others: impl Iterator<Item = (&'a String, &'a String)>,
    mistakes: &mut Problems,
) {
    if let Some((name, path)) = others.find(|(name, _)| **name == manifest.name && !name.is_empty())
    {
        let start = Place { file: manifest.path.as_str().into(), line: 1 };
        mistakes.add(&start, format!("the suite in {path} is called `{name}` too"));
    }
}

fn fit(manifest: &Manifest, files: &Files, rig: &Arc<RigFile>) -> (Suite, Findings) {
    let (mut tests, own, findings) = tests_of(manifest, files, Some(rig));
    tests.iter_mut().for_each(|test| test.about.suite_version = Some(manifest.version.clone()));
    let Manifest { name, path, clock, .. } = manifest;
    let rig = own.unwrap_or_else(|| rig.clone());
    (Suite { name: name.clone(), path: path.clone(), rig, clock: *clock, tests }, findings)
}

/// Returns the tests, the findings, and the rig with the suite's own DBCs.
fn tests_of(
    manifest: &Manifest,
    files: &Files,
    rig: Option<&Arc<RigFile>>,
) -> (Vec<Test>, Option<Arc<RigFile>>, Findings) {
    let (mistakes, warnings) = (manifest.problems.clone(), manifest.warnings.clone());
    let mut findings = Findings { mistakes, warnings, ..Findings::default() };
    let mut enabled = manifest.tests.iter().filter(|test| test.settings.enabled);
    if let Some(rig) = rig {
        enabled.clone().for_each(|test| variants::check(test, rig, &mut findings.mistakes));
    }
    let running =
        rig.filter(|rig| manifest.foreign.is_some() || enabled.any(|test| is_for(test, rig)));
    let lacking = running.and_then(|rig| hardware::lacking(manifest, rig, &mut findings.blocked));
    // Without its hardware or its DBCs, every name in it would be one more mistake.
    let usable = running.filter(|_| lacking.is_none());
    let own = hardware::with_own_dbcs(manifest, files, usable, &mut findings);
    let why_skipped = |test: &Declared| {
        if !test.settings.enabled {
            return Some(test.skip_reason.clone().unwrap_or_else(|| "it is disabled".to_owned()));
        }
        let rig = rig?;
        if !is_for(test, rig) {
            let variants = test.settings.hw_variants.join(", ");
            return Some(format!("it is for {variants}, and this rig is {}", rig.name));
        }
        hardware::lacking_optional(manifest, test, rig)
    };
    let mut translator = Translator::new(files, manifest.products.clone(), &mut findings);
    let mut fit = |test: &Declared| {
        rigd_base::work::checkpoint();
        let skipped = why_skipped(test);
        translator.rig = own.as_deref().filter(|_| skipped.is_none());
        let fitted = translate(test, &mut translator);
        let blocked = lacking.clone().filter(|_| skipped.is_none()).or(fitted.blocked);
        Test { skipped, blocked, ..fitted }
    };
    // A sweep that is skipped or blocked as a whole has one result.
    let has_points =
        |index: usize| lacking.is_none() && why_skipped(&manifest.tests[index]).is_none();
    let mut swept = Vec::from_iter(manifest.tests.iter().map(|_| Checked::default()));
    let of_points = manifest.each_point(has_points, |index, point| swept[index].add(fit(point)));
    let whole = manifest.tests.iter().zip(&swept);
    let whole = Vec::from_iter(whole.map(|(test, points)| points.is_empty().then(|| fit(test))));
    let materials = LazyCell::new(|| {
        let (blocks, products) = (manifest.blocks.clone(), translator.products.clone());
        Arc::new(Materials { blocks, files: files.without_content(), products, rig: own.clone() })
    });
    let mut tests = Vec::with_capacity(whole.len());
    for ((test, whole), points) in manifest.tests.iter().zip(whole).zip(swept) {
        match whole {
            Some(whole) => tests.push(whole),
            None => tests.extend(points.into_tests(test, &materials)),
        }
    }
    drop(materials);
    findings.mistakes.append(&of_points);
    if !tests.is_empty() && tests.iter().all(|test| test.skipped.is_some()) {
        let warning = "every test is skipped, and a run in which nothing ran does not pass";
        findings.warnings.add(&manifest.tests[0].place, warning);
    }
    (tests, own, findings)
}

fn steps_of(declared: &Declared, translator: &mut Translator<'_>) -> Test {
    let Declared { id, place, settings, .. } = declared;
    let Translator { products, files, findings, .. } = translator;
    let named = settings.product.as_ref();
    translator.product = named.and_then(|named| products.get(named, files, &mut findings.mistakes));
    translator.conditions.clone_from(&declared.conditions);
    declared.record.iter().for_each(|signal| translator.check_recorded(signal));
    let [setup, faults, steps, on_failure, teardown] = &declared.phases;
    let mut all = |written: &Vec<Written>| {
        // A suite may have thousands of tests, so spare room would count many times.
        let mut steps = Vec::with_capacity(written.len());
        steps.extend(written.iter().flat_map(|step| translator.step(step)));
        steps
    };
    let [setup, mut steps, on_failure, teardown]: [Vec<Step>; 4] =
        [setup, steps, on_failure, teardown].map(&mut all);
    let faults =
        faults.iter().flat_map(|fault| translator.fault(fault, settings.timeout)).collect();
    let python = declared.python.clone().map(Action::Python);
    steps.extend(python.map(|action| Step { place: place.clone(), action }));
    Test {
        id: id.clone(),
        about: declared.about.clone(),
        point_of: None,
        unjudged: translator.unjudged.take(),
        skipped: None,
        blocked: translator.blocked.take(),
        suite_types: settings.suite_types.clone(),
        depends_on: declared.depends_on.clone(),
        repeat: declared.repeat,
        retries: settings.retries,
        timeout: settings.timeout,
        setup_timeout: settings.setup_timeout,
        record: declared.record.iter().map(|signal| signal.text.clone()).collect(),
        setup,
        faults,
        steps,
        on_failure,
        answers_for_cases: false,
        teardown,
    }
}

/// Makes the test's steps, and checks it as a whole.
fn translate(declared: &Declared, translator: &mut Translator<'_>) -> Test {
    let Declared { id, place, settings, .. } = declared;
    let test = steps_of(declared, translator);
    let findings = &mut *translator.findings;
    let id = id.split_once('[').filter(|_| declared.sweep.is_some()).map_or(&**id, |(id, _)| id);
    // After a mistake, the step that was to judge may be the one that is missing.
    if test.only_records() {
        let warning = format!("the test {id} only records, so it ends as `skip`, and never passes");
        findings.warnings.add(place, warning);
    } else if settings.enabled && !test.asserts_something() && findings.mistakes.is_empty() {
        let problem =
            format!("the test {id} asserts nothing: give it an `expect` among its `steps`");
        findings.unjudged.add(place, problem);
    }
    if settings.enabled {
        deadlines::check(&test, id, place, &mut findings.mistakes);
    }
    if test.retries > 0 && translator.rig.is_some_and(|rig| !retry::can_restart(rig)) {
        let problem = format!(
            "the test {id} has `retries`: {}; leave `retries` out, or have the bench's owner \
             allow `channel_write` on its rail or `reset`",
            retry::NEEDED
        );
        findings.mistakes.add(place, problem);
    }
    test
}
