//! The measurand command.
