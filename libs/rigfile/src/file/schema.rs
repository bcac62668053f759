//! The JSON Schema of a rig file, for editors.

use rigd_frames::json_schema_for;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::Value;

use super::RigFile;
use crate::tables::{Grant, Permission, Program};

impl RigFile {
    pub fn schema() -> Value {
        let generator = SchemaSettings::draft2020_12().into_generator();
        let mut schema = generator.into_root_schema_for::<Self>();
        // Strict validators refuse formats such as `uint32`, and TOML has no null to default to.
        let mut tidy = RecursiveTransform(|schema: &mut Schema| {
            schema.remove("format");
            if schema.get("default").is_some_and(Value::is_null) {
                schema.remove("default");
            }
        });
        tidy.transform(&mut schema);
        schema.insert("title".to_owned(), "rigd rig file".into());
        let mut schema = schema.to_value();
        let permissions = schema["$defs"]["Permissions"]["properties"].as_object_mut();
        for (key, property) in permissions.into_iter().flatten() {
            let permission = serde_json::from_value(key.as_str().into());
            property["description"] = meaning(permission.expect("each key is a permission")).into();
        }
        schema
    }
}

/// The keys of a map cannot have doc comments, so the permissions are described here.
const fn meaning(permission: Permission) -> &'static str {
    match permission {
        Permission::CanWrite => {
            "Sending on these buses: single frames, the restbus, replay, load, and a virtual ECU \
             on a SocketCAN bus."
        }
        Permission::UartWrite => "Writing to these ports, which includes typing in a console.",
        Permission::ChannelWrite => {
            "Setting these channels, or all channels of these rails, instruments and adapters."
        }
        Permission::FaultInject => {
            "Injecting and clearing faults on these buses, channels, rails and adapters. A fault \
             on an output also needs the permission to set that output."
        }
        Permission::Reset => "Resetting these targets.",
        Permission::Flash => "Flashing these targets, with the reset that is part of it.",
        Permission::MassErase => {
            "Together with `flash`, erasing the whole of these targets. While it is granted, \
             ordinary flashing of them is refused."
        }
        Permission::Debug => "Debugging these targets.",
        Permission::DebugRaw => {
            "Reading and writing any memory and register of these targets, through `hilctl gdb`."
        }
        Permission::Process => "Starting these helper processes.",
        Permission::UdsRead => "Sending these ECUs the diagnostic requests that only read.",
        Permission::UdsWrite => "Together with `uds_read`, the services that write to these ECUs.",
        Permission::UdsReset => "Together with `uds_read`, resetting these ECUs.",
        Permission::UdsProgram => "Together with `uds_read`, the services that program these ECUs.",
        Permission::LeaseBreak => "Ending somebody else's lease.",
        Permission::Triage => {
            "Deciding what runs and what can fail a run: quarantine, a project's gate, schedules, \
             stored suites, and cancelling another caller's run."
        }
    }
}

json_schema_for!(Grant, inline: false, {"type": ["boolean", "array"], "items": {"type": "string"}});
json_schema_for!(Program, inline: false, {
    "type": "array", "items": {"type": "string"}, "minItems": 1
});
