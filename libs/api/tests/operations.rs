use rigd_api::ops::{ClientRequest, LocalFile, Request, Side, TOOLS, Tool};
use rigd_base::{ErrorType, Failure};
use serde_json::{Value, json};

/// Parses a call on the side that carries it out. Only a call of the daemon's is a `Request`.
fn parse(tool: &str, arguments: Value) -> Result<Option<Request>, Failure> {
    match Tool::named(tool)?.spec.side {
        Side::Daemon => Request::parse(tool, arguments).map(Some),
        Side::Client => ClientRequest::parse(tool, arguments).map(|_| None),
    }
}

fn refusal(tool: &str, arguments: Value) -> String {
    let failure = parse(tool, arguments).unwrap_err();
    assert_eq!(failure.error_type, ErrorType::InvalidArgument);
    failure.summary
}

#[test]
fn every_tool_suits_strict_mcp_clients() {
    for tool in TOOLS {
        let name = tool.spec.name;
        assert!(
            name.len() <= 32 && name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        );
        let schema = (tool.request_schema)();
        assert_eq!(schema["type"], "object", "{name}");
        assert_eq!(schema["additionalProperties"], false, "{name}");
        for keyword in ["oneOf", "anyOf", "allOf", "$ref", "$defs"] {
            assert!(!schema.contains_key(keyword), "{name} has {keyword} at its root");
        }
        for (argument, field) in schema["properties"].as_object().unwrap() {
            assert!(
                field["description"].as_str().is_some_and(|text| !text.is_empty()),
                "{name}.{argument}"
            );
        }
    }
}

#[test]
fn every_example_parses_and_an_unknown_argument_does_not() {
    for tool in TOOLS {
        let mut arguments: Value = serde_json::from_str(tool.spec.example).unwrap();
        let request = parse(tool.spec.name, arguments.clone()).unwrap();
        let resource = request.as_ref().and_then(Request::resource);
        assert!(resource.is_none() || tool.spec.permission.is_some());
        for value in [json!(1), Value::Null] {
            arguments["surprise"] = value;
            assert!(refusal(tool.spec.name, arguments.clone()).contains("unknown key `surprise`"));
        }
    }
}

#[test]
fn the_arguments_that_a_declaration_names_exist() {
    for Tool { spec, request_schema } in TOOLS {
        let schema = request_schema();
        let takes = |argument: &str| schema["properties"].get(argument).is_some();
        let takes_file = spec.local_file == Some(LocalFile::Artifact);
        assert_eq!(takes_file, takes("artifact"), "{}", spec.name);
        assert!(spec.explained.iter().all(|argument| takes(argument)), "{}", spec.name);
        if let Some(shorthand) = spec.shorthand {
            assert!(takes(shorthand) || (takes_file && shorthand == "path"), "{}", spec.name);
        }
    }
}

#[test]
fn the_daemon_sends_a_call_of_the_clients_back() {
    let failure = Request::parse("list_tests", json!({})).unwrap_err();
    assert_eq!(failure.error_type, ErrorType::UnknownTool);
    assert_eq!(failure.summary, "list_tests is a tool of hilctl, not of rigd");
}

#[test]
fn null_stands_for_an_argument_left_out() {
    let arguments = json!({"bus": "can0", "id": 1, "data": null, "fd": null, "count": null});
    assert!(Request::parse("can_send", arguments).is_ok());
}

#[test]
fn a_refusal_names_the_argument_and_the_cause() {
    for (tool, arguments, expected) in [
        ("can_send", json!({"bus": "can0", "id": 1, "data_hex": "01"}), "did you mean `data`?"),
        ("can_send", json!({"bus": "can0", "id": "0x800"}), "11 bits"),
        ("can_send", json!({"bus": "can0", "id": 1, "data": "00".repeat(9)}), "at most 8 bytes"),
        (
            "can_send",
            json!({"bus": "can0", "id": 1, "fd": true, "data": "00".repeat(11)}),
            "not 11",
        ),
        ("can_send", json!({"bus": "can0", "id": 1, "brs": true}), "only an FD frame"),
        ("can_send", json!({"bus": "can0"}), "missing field `id`"),
        (
            "can_read",
            json!({"bus": "can0", "since": "soon"}),
            "`since`: \"soon\" is not a duration",
        ),
        ("can_read", json!({"bus": "can0", "since": 1, "cursor": 1}), "both say where to start"),
        ("can_read", json!({"bus": "can0", "wait": "1h"}), "the limit is 5m"),
        ("can_read", json!({"bus": "can0", "limit": 0}), "`limit` is 0"),
        ("can_read", json!({"bus": "/dev/can0"}), "not a valid name"),
        (
            "uart_write",
            json!({"port": "console", "text": "a", "hex": "61"}),
            "either `text` or `hex`",
        ),
        ("timeline", json!({"kinds": ["actions"]}), "did you mean `action`?"),
        ("rig_status", json!([]), "must be a JSON object"),
    ] {
        let summary = refusal(tool, arguments);
        assert!(summary.contains(expected), "{summary}");
    }
}

#[test]
fn a_mistyped_tool_gets_the_nearest_name() {
    let failure = Request::parse("can_reed", json!({})).unwrap_err();
    assert_eq!(failure.error_type, ErrorType::UnknownTool);
    assert!(failure.summary.ends_with("did you mean `can_read`?"));
}
