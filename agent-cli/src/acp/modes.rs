//! The permission modes, as an editor offers them.

use agent_client_protocol_schema::v1::{SessionMode, SessionModeId, SessionModeState};
use anyhow::Result;
use protocol::{ErrorCode, Mode};

use crate::transcript::MODES;

pub fn state(current: Mode) -> SessionModeState {
    let modes = MODES.map(|(mode, meaning)| {
        SessionMode::new(mode.to_string(), format!("{mode:?}")).description(meaning)
    });
    SessionModeState::new(current.to_string(), modes.into())
}

pub fn parse(id: &SessionModeId) -> Result<Mode> {
    id.0.parse().map_err(|error| ErrorCode::InvalidParams.error(format!("bad mode: {error}")))
}
