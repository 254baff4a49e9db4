//! The permission modes, as an editor offers them.

use agent_client_protocol_schema::v1::{SessionMode, SessionModeId, SessionModeState};
use anyhow::Result;
use protocol::{ErrorCode, Mode};

const MODES: [(Mode, &str, &str); 5] = [
    (Mode::Plan, "Plan", "Reads only"),
    (Mode::Ask, "Ask", "Asks before edits and commands"),
    (Mode::Edits, "Edits", "Edits the project, and asks before commands"),
    (Mode::Auto, "Auto", "Edits the project, and runs commands in the sandbox"),
    (Mode::Yes, "Yes", "Allows everything, with no rules and no sandbox"),
];

pub fn state(current: Mode) -> SessionModeState {
    let modes = MODES.map(|(mode, name, description)| {
        SessionMode::new(mode.to_string(), name).description(description)
    });
    SessionModeState::new(current.to_string(), modes.into())
}

pub fn parse(id: &SessionModeId) -> Result<Mode> {
    id.0.parse().map_err(|error| ErrorCode::InvalidParams.error(format!("bad mode: {error}")))
}
