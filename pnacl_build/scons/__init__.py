"""The SCons tool and its builders."""
