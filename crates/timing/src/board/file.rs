//! Finding, reading and checking board files.

use std::path::Path;

use super::Board;

const BUILT_IN: [(&str, &str); 8] = {
    macro_rules! boards {
        ($($name:literal),*) => { [$(($name, include_str!(concat!("../../boards/", $name, ".toml")))),*] };
    }
    boards!(
        "p385a_sch_ax115",
        "de5net_a7",
        "a10gx",
        "pac_a10",
        "pac_s10_dc",
        "p520_max_sg280l",
        "de10_nano_sharedonly",
        "de1soc_sharedonly"
    )
};

/// Why a board could not be loaded. The message names the cause and the way out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BoardError {
    #[error("unknown board '{name}'; the boards are {}, or give the path of a board file", Board::NAMES.join(", "))]
    Unknown { name: String },
    #[error("cannot read the board file {path}: {source}")]
    Unreadable { path: String, source: std::io::Error },
    #[error("{origin}: {problem}")]
    Invalid { origin: String, problem: String },
}

impl Board {
    pub const DEFAULT_NAME: &str = BUILT_IN[0].0;

    /// The built-in boards, the default first.
    pub const NAMES: [&str; 8] = {
        let mut names = [""; 8];
        let mut index = 0;
        while index < names.len() {
            names[index] = BUILT_IN[index].0;
            index += 1;
        }
        names
    };

    /// The built-in boards, the default first.
    pub fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(|&(name, text)| Self::from_toml(text, name).expect("built-in boards are valid"))
    }

    /// The built-in board with this name or alias.
    pub fn named(name: &str) -> Option<Self> {
        Self::built_in().find(|board| board.answers_to(name))
    }

    /// A built-in board, or else the description in a file.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self, BoardError> {
        let path = name_or_path.as_ref();
        let shown = path.display().to_string();
        if let Some(board) = Self::named(&shown) {
            return Ok(board);
        }
        if !shown.contains(['/', '.']) && !path.exists() {
            return Err(BoardError::Unknown { name: shown });
        }
        let bytes = std::fs::read(path).map_err(|source| BoardError::Unreadable { path: shown.clone(), source })?;
        let text = String::from_utf8_lossy(&bytes);
        if super::spec::is_xml(&text) {
            let invalid = |problem| BoardError::Invalid { origin: shown.clone(), problem };
            return Self::from_toml(&super::spec::to_toml(&text).map_err(invalid)?, &shown);
        }
        Self::from_toml(&text, &shown)
    }

    /// Parses a description; `origin` names it in errors.
    pub fn from_toml(text: &str, origin: &str) -> Result<Self, BoardError> {
        let invalid = |problem: String| BoardError::Invalid { origin: origin.to_owned(), problem };
        let mut board: Self = toml::from_str(text).map_err(|error| invalid(error.to_string()))?;
        let mut base = 0;
        for memory in &mut board.memories {
            memory.base = base;
            base += memory.bytes();
        }
        Ok(board)
    }

    /// The description as a file that [`Board::from_toml`] reads back. Use it to hand a board to another process.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a board is plain data")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_boards_round_trip_under_their_names() {
        for (board, name) in Board::built_in().zip(Board::NAMES) {
            assert_eq!(board.name, name);
            assert_eq!(Board::from_toml(&board.to_toml(), name).unwrap(), board);
        }
    }
}
