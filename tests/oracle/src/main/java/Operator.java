/** Builds the topology of a case. Its twin of the same name is in framework/engine/tests/oracle. */
interface Operator {
  void build(App app);
}
