"""LLVM IR: a model that passes edit, the text behind it, and llvmlite.

llvmlite cannot edit instructions, attributes or metadata, so a `Module` keeps each function and
variable as the text that LLVM printed, and parses one into typed values only when a pass asks.

    module, symbols, attributes          a module, and what is known without parsing a body
    types, values, instructions,
    function, control_flow               the typed model
    builder, rewriting                   writing and replacing instructions
    linking/                             copying symbols between modules
    raw_bitcode                          what a file's bytes tell, without LLVM
    llvm/                                llvmlite; importing it loads LLVM
    text/                                tokens, the parser and the printer; private to `ir`
"""
