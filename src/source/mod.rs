//! Frames and model outputs from files, pipes, cameras and apps.
