//! Native code gives the results that the source asks for.
