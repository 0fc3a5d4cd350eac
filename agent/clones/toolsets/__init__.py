"""The built-in tools. A toolset is a class whose `@tool` methods are offered; `agent.wiring.clones` names each."""
