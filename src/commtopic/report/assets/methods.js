// How the result was made.

const methodsView = () => [
  section("Methods", html("p.prose", data.methods.paragraph),
    data.anonymous && note("This report is anonymous: accounts are numbered, and links are left out.")),
  section("For the record", definitions(data.methods.facts))];
