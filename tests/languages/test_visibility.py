import pytest

from sempkg_agent.bundles.workspace import Workspace

# The first word of each name is the visibility that it must get.
SOURCES = {
    "a.py": "class none_a:\n  def none_b(self): ...\n",
    "a.rs": """
        pub fn public_a() {}
        pub(crate) fn internal_a() {}
        pub(in crate::a) fn internal_b() {}
        fn private_a() {}
        pub struct public_b { pub public_c: u8, private_b: u8 }
        pub enum public_d { public_e { public_f: u8 } }
        pub trait public_g { fn public_h(); }
        impl public_g for public_b { fn public_h() {} }
        impl public_b { fn private_c() {} }
    """,
    "a.ts": """
        export class none_a { public_a() {} private private_a() {} protected protected_a = 1; #private_b() {} }
        interface none_b { public_b(): void }
    """,
}


@pytest.mark.parametrize("file", SOURCES)
def test_a_bundle_keeps_who_may_use_each_symbol(add, workspace, file):
    add({file: SOURCES[file]})
    (bundle,), _ = Workspace(workspace).open_bundles()
    found = [(symbol.name, str(symbol.visibility).lower()) for symbol in bundle.graph.symbols_in(file)]
    assert len(found) > 1
    assert found == [(name, name.lstrip("#").partition("_")[0].lower()) for name, _ in found]
