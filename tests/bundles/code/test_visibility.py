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
    "a.go": "package a\nfunc Public_a() {}\ntype private_a struct { Public_b, private_b int }\n",
    "a.java": """
        public class public_a { int internal_a; @A("public") private int private_a; protected void protected_a() {} }
        interface internal_b { void public_b(); }
        enum internal_c { public_c; void internal_d() {} }
    """,
    "a.c": "static int private_a(void) {}\nint public_a;\nstruct public_b { int public_c; };\n",
    "a.h": """
        static inline int public_a(void) {}
        class public_b { int private_a; public: static void public_c(); protected: int protected_a; };
    """,
    "a.cpp": "namespace { void private_a() {} }\nvoid A::none_a() {}\nstruct public_a { static int public_b; };\n",
    "a.cs": """
        class internal_a { int private_a; public int public_a { get; set; } protected internal int protected_a; }
        public interface public_b { void public_c(); }
    """,
    "a.rb": """
        class Public_a
          def private_a; end
          private :private_a
          protected def protected_a; end
          def public_b; end
          private
          def private_b; end
          def self.public_c; end
          class << self
            def public_d; end
          end
        end
    """,
    "a.php": "<?php class public_a { function public_b() {} private $private_a; protected const protected_a = 1; }",
    "a.kt": "internal class internal_a(private val private_a: Int) {\n fun public_a() {}\n}\n",
    "a.swift": """
        open class public_a { func internal_a() {}; public private(set) var public_b = 1 }
        public extension public_a { func public_c() {}; fileprivate func private_a() {} }
        public enum public_d { case public_e; func internal_b() {} }
        public protocol public_f { func public_g() }
    """,
    "a.scala": "class public_a { private def private_a; private[a] def internal_a; protected val protected_a = 1 }",
}


@pytest.mark.parametrize("file", SOURCES)
def test_a_bundle_keeps_who_may_use_each_symbol(add, workspace, file):
    add({file: SOURCES[file]})
    (bundle,), _ = Workspace(workspace).open_bundles()
    found = [(symbol.name, str(symbol.visibility).lower()) for symbol in bundle.graph.symbols_in(file)]
    assert len(found) > 1
    assert found == [(name, name.lstrip("#").partition("_")[0].lower()) for name, _ in found]
