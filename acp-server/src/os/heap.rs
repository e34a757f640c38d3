//! The allocator's settings.

/// Has all threads share one heap. glibc gives each its own, and since any blocking thread may
/// do the store's work, a long session would grow them all.
pub(crate) fn share_among_threads() {
    // SAFETY: mallopt takes no pointer, and locks the heap that it changes.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code)]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
