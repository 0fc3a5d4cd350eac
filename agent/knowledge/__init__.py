"""Memory, the vault and skills."""
