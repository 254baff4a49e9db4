//! The engine on a project that need not exist.

mod commands;
mod files;
mod properties;

use std::{path::Path, sync::Arc};

use protocol::{Mode, api::Effect};
use serde_json::json;

use super::{
    engine::{Policy, Verdict},
    path_pattern::Anchors,
    places::Places,
    request::{Origin, Request},
    rule::Rule,
};

const PROJECT: &str = "/nowhere/build/project";
const HOME: &str = "/nowhere/home";

fn rule(text: &str, effect: Effect) -> anyhow::Result<Arc<Rule>> {
    let (project, home) = (Path::new(PROJECT), Some(Path::new(HOME)));
    let anchors = Anchors { project, cwd: project, home, slash: project, is_slash_absolute: true };
    Rule::parse(text, effect, Path::new("settings.json"), &anchors).map(Arc::new)
}

fn policy(mode: Mode, allow: &[&str], ask: &[&str], deny: &[&str]) -> Policy {
    let lists = [(allow, Effect::Allow), (ask, Effect::Ask), (deny, Effect::Deny)];
    let rules = lists.iter().flat_map(|(list, effect)| list.iter().map(|text| rule(text, *effect)));
    let places = Places {
        project: PROJECT.into(),
        readable: vec![Path::new(HOME).join("skills")],
        guarded: vec![Path::new(PROJECT).join("ci/guard.sh")],
        ..Places::default()
    };
    Policy { mode, rules: rules.map(Result::unwrap).collect(), places }
}

fn verdict(policy: &Policy, tool: &str, argument: &str) -> Verdict {
    let input = json!({"command": argument, "path": argument, "name": argument, "agent": argument});
    let origin = Origin { cwd: Path::new(PROJECT), home: Some(HOME) };
    let request = Request::new(tool, &input, origin).unwrap();
    policy.judge(&request, policy.mode == Mode::Auto && tool == "bash")
}

#[track_caller]
fn expect(policy: &Policy, effect: Effect, tool: &str, arguments: &[&str]) {
    let verdicts = arguments.iter().map(|argument| (argument, verdict(policy, tool, argument)));
    let wrong = verdicts.filter(|(_, verdict)| verdict.effect != effect);
    let wrong: Vec<_> = wrong.map(|(argument, got)| (argument, got.effect, got.reason)).collect();
    assert!(wrong.is_empty(), "{tool} should be {effect}: {wrong:#?}");
}

#[test]
fn each_mode_has_its_row_of_the_table() {
    use Effect::*;
    let rows = [
        (Mode::Plan, [Allow, Deny, Deny]),
        (Mode::Ask, [Allow, Ask, Ask]),
        (Mode::Edits, [Allow, Allow, Ask]),
        (Mode::Auto, [Allow, Allow, Allow]),
    ];
    for (mode, row) in rows {
        let policy = policy(mode, &[], &[], &[]);
        let got = ["read", "write", "bash"].map(|tool| verdict(&policy, tool, "ls").effect);
        assert_eq!(got, row, "{mode}");
    }
    let plan = policy(Mode::Plan, &["bash", "edit"], &["bash(ls)"], &[]);
    expect(&plan, Deny, "bash", &["ls", "pwd", ""]);
    expect(&plan, Deny, "edit", &["a"]);
}

#[test]
fn skills_and_subagents_are_free_and_mcp_tools_ask() {
    let allow = ["mcp__db", "mcp__wiki__get*"];
    let policy = policy(Mode::Auto, &allow, &[], &["mcp__db__drop", "Agent(spy)", "Skill(ship *)"]);
    for (tool, argument, effect) in [
        ("skill", "pdf", Effect::Allow),
        ("skill", "ship", Effect::Deny),
        ("task", "reviewer", Effect::Allow),
        ("task", "spy", Effect::Deny),
        ("mcp__db__query", "", Effect::Allow),
        ("mcp__db__drop", "", Effect::Deny),
        ("mcp__db2__query", "", Effect::Ask),
        ("mcp__wiki__get_page", "", Effect::Allow),
        ("mcp__wiki__put_page", "", Effect::Ask),
    ] {
        expect(&policy, effect, tool, &[argument]);
    }
}

#[test]
fn a_wildcard_for_a_tool_can_only_restrict() {
    for text in ["*", "mcp__*", "b*"] {
        assert!(rule(text, Effect::Allow).is_err(), "{text}");
    }
    let policy = policy(Mode::Auto, &[], &[], &["*"]);
    for tool in ["bash", "read", "write", "skill", "mcp__a__b"] {
        expect(&policy, Effect::Deny, tool, &["a"]);
    }
}

#[test]
fn malformed_rules_are_errors() {
    for text in ["", "bash(rm *", "bash()", "rm -rf", "(x)", "read([)"] {
        assert!(rule(text, Effect::Deny).is_err(), "{text}");
    }
}
