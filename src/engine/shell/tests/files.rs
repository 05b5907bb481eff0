//! What a line does to which files.

use super::{Access, FileName, FileUse, check, files, line};

#[test]
fn readers_show_their_range() {
    check(
        files,
        &[
            ("cat -n a -- -b", "Show a, Show -b"),
            ("cat < f; < g nl -w 3; less +G h", "Show f, Show g, Show h"),
            ("head f; head -5 f; head -n 5000 f", "Show f[0:10], Show f[0:5], Show f[0:5000]"),
            ("head -n -5 f; head --lines=7 f", "Show f[0:-5], Show f[0:7]"),
            ("head -c 2K f; head -c1kB f", "Show f[0:2048]b, Show f[0:1000]b"),
            ("tail f -n3; tail -n +5 f; tail +2 f", "Show f[-3:], Show f[4:], Show f[1:]"),
            ("tail -f f; head -n $N f", "Consume f, Consume f"),
            ("sed -n '1,$p' f; sed -n 10,20p f", "Show f[0:], Show f[9:20]"),
            ("sed -ne 5p -e '10,+5p;$p' f", "Show f[4:5], Show f[9:15], Show f[-1:]"),
            ("sed 5q f; sed '' f; sed -n p f", "Show f[0:5], Show f, Show f"),
            ("sed -n '3,8p;9q' f", "Show f[0:9][2:8]"),
            ("sed 1,3d f; sed '2,4!d' f", "Show f[3:], Show f[1:4]"),
            ("sed -n /a/,/b/p f; sed s/a/b/ f", "Search f, Consume f"),
            ("awk 1 f; awk '{ print $0 }' f; awk '{print $1}' f", "Show f, Show f, Consume f"),
            ("awk 'NR>=10 && NR<20' f; awk 'NR==2,NR==4 {print}' f", "Show f[9:19], Show f[1:4]"),
            ("awk -F : -v a=1 '/x/ {print}' f; awk 'END{print NR}' f", "Search f, Consume f"),
            ("bat -l rs -r 3:9 f", "Show f[2:9]"),
        ],
    );
}

#[test]
fn pipes_and_redirections_change_what_arrives() {
    check(
        files,
        &[
            ("cat f | head -20", "Show f[0:20]"),
            ("nl -ba f | sed -n 10,40p", "Show f[9:40]"),
            ("head -100 f | tail -20 | cat", "Show f[0:100][-20:]"),
            ("tac f | head -3", "Show f[-3:]"),
            ("(cat a; cat b) | head -1", "Show a[0:1], Show b[0:1]"),
            ("sh -c 'cat f' | head -1", "Show f[0:1]"),
            ("cat f | tee g", "Show f, Edit g"),
            ("cat f | wc -l; cat f | grep x | head", "Consume f, Search f"),
            ("cat f | head g; cat f | xargs cat", "Consume f, Show g[0:10], Consume f"),
            ("cat f 2>&1; cat f 2>/dev/null; cat f >&2", "Show f, Show f, Show f"),
            ("cat f > g; cat f &>/dev/null", "Consume f, Edit g, Consume f"),
            ("cat f 2>/dev/null >&2; cat f | head >> g", "Consume f, Consume f, Edit g"),
            ("echo \"$(cat f)\" $(<g); x < h", "Consume f, Consume g, Consume h"),
            ("while read l; do x; done < f", "Consume f"),
            ("cat > f <<E\ncat g\nE", "Edit f"),
            ("head -5 2 > f", "Consume 2, Edit f"),
            ("cat secret\necho 'oops", "Show secret"),
            ("cat secret | head -1\nif", "Show secret[0:1]"),
        ],
    );
}

#[test]
fn other_programs_are_known_by_what_they_do() {
    check(
        files,
        &[
            ("grep -A 3 -m1 --include '*.rs' x f; grep '' f", "Search f, Search f"),
            ("grep -e x -f pats f", "Search f, Consume pats"),
            ("grep -rn x; grep x; rg -g '*.rs' -t rust x", "Search /p, Search /p"),
            ("a | rg x; a | xargs rg x; rg x < f", "Search f"),
            ("git grep x; git grep x HEAD -- src", "Search /p, Search src"),
            ("ls; ls -la a; tree -L 2 b; rg --files c", "List /p, List a, List b, List c"),
            ("find a b -name x; fd -e rs x c", "List a, List b, List c"),
            ("sed -i s/a/b/ f; sed -i.bak -e x g; sed -i '' x h", "Edit f, Edit g, Edit h"),
            ("rm -rf a; touch b; truncate -s 0 c; > d", "Edit a, Edit b, Edit c, Edit d"),
            (
                "cp a b; cp -t d a; mv a b",
                "Consume a, Edit b, Consume a, Edit d, Consume a, Edit a, Edit b",
            ),
            ("tar czf o a; dd if=a of=b", "Consume a, Edit o, Consume a, Edit b"),
            ("jq --arg a b . f; diff a b; . e", "Consume f, Consume a, Consume b, Consume e"),
            ("git -C x show HEAD:f; git diff HEAD -- g", "Consume x/f, Consume g"),
            ("git blame -L 1,2 f; git log -p -- g; git log -- h", "Consume f, Consume g"),
            (
                "tokenpolicy read f; tokenpolicy ask --model m why a b",
                "Consume f, Consume a, Consume b",
            ),
        ],
    );
    let mention = FileUse { name: FileName::Literal("/p/f".into()), access: Access::Mention };
    assert_eq!(line("vim -R f").commands[0].files, [mention]);
}

#[test]
fn folders_are_tracked() {
    check(
        files,
        &[
            ("cd a && cat ./f ../g /h", "Show a/f, Show a/../g, Show /h"),
            ("(cd a; cat f); cat f", "Show a/f, Show f"),
            ("cd a | b; cd c & sh -c 'cd d'; x $(cd e); cat f", "Show f"),
            ("{ cd a; }; eval cd b; cat f", "Show a/b/f"),
            ("pushd a; cat f; popd; cat f", "Show a/f, Show f"),
            ("cd; cat f; cd -; cat f", "Show /h/f, Show f"),
            ("cd a; cd $X; cat f", "Show a/f"),
            ("env -C a cat f > g; cat f", "Consume a/f, Edit g, Show f"),
        ],
    );
}

#[test]
fn words_are_expanded() {
    check(
        files,
        &[
            ("cat 'a b' c\\ d \"e\"$'\\x66'", "Show a b, Show c d, Show ef"),
            (
                "cat ~/a $HOME/b \"${PWD}/c\" '~/d' $(pwd)/e",
                "Show /h/a, Show /h/b, Show c, Show ~/d, Show e",
            ),
            (
                "cat a.{x,y{1..2}} '{b,c}' {d}",
                "Show a.x, Show a.y1, Show a.y2, Show {b,c}, Show {d}",
            ),
            ("f=secret; cat $f; export g=~/x; cat $g", "Show secret, Show /h/x"),
            ("f='a b'; cat $f \"$f\"", "Show a, Show b, Show a b"),
            ("f=a cat $f; (g=b); cat $g; h=c; read h; cat $h", ""),
            ("f=a sh -c 'cat $f $1' _ b", "Show a, Show b"),
            ("for f in a b; do cat \"$f\"; done", "Show a, Show b"),
            ("for f in *.rs; do cat \"$f\"; done", "Show glob:*.rs"),
            ("cat $X a$(b) ~other/c ''", ""),
            ("cat '*' \\? a[ ./s/[ab]?'*'", "Show *, Show ?, Show a[, Show glob:s/[ab]?\\*"),
            ("cd '[id]'; cat *.ts", "Show glob:\\[id\\]/*.ts"),
        ],
    );
}
